package campaign

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// A seed that is refused as it stands would take no damage past the first check.
func TestSeedsAreSound(t *testing.T) {
	for _, r := range Sources(nil, 0).(*damagedSources).readers {
		for _, seed := range r.Seeds {
			_, err := r.Read([]byte(seed))
			assert.NoError(t, err, r.Name)
		}
	}
}

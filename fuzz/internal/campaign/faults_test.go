package campaign

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/vm"
)

// So no known fault can excuse this release's runner.
func TestKnownFaultsStayFixed(t *testing.T) {
	for _, f := range knownFaults {
		t.Run(f.name, func(t *testing.T) {
			p, err := f.witness()
			require.NoError(t, err)
			assert.True(t, f.isSetOffBy(bridge.IR(p.module)))
			plain, err := p.run(keeping, vm.WithoutOptimization())
			require.NoError(t, err)
			optimized, err := p.run(keeping)
			require.NoError(t, err)
			assert.NoError(t, compare(optimized, plain, exact))
		})
	}
}

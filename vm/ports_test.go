package vm

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPortNamesAreDistinct(t *testing.T) {
	assert.Equal(t, []string{"x", "arr_1", "arr_2"}, portNames([]string{"x", "x"}, 3))
	assert.Equal(t, []string{"arr_1", "arr_1_"}, portNames([]string{"arr_1"}, 2))
	assert.Equal(t, []string{"arr_0_", "arr_0"}, portNames([]string{"", "arr_0"}, 2))
}

package kernel

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMergeAxes(t *testing.T) {
	shape := []int{2, 1, 3, 4}
	dense, perColumn, reversed := RowMajor(shape), []int{0, 0, 0, 1}, []int{-12, 99, -4, -1}
	assert.Equal(t, []Axis{{24, 3}}, MergeAxes(AppendAxes(nil, shape), dense, reversed))
	assert.Equal(t, []Axis{{6, 2}, {4, 3}}, MergeAxes(AppendAxes(nil, shape), dense, perColumn))
	assert.Equal(t, []Axis{{2, 0}, {12, 3}}, MergeAxes(AppendAxes(nil, shape), []int{1}))
	assert.Empty(t, MergeAxes(AppendAxes(nil, []int{1, 1}), []int{5, 7}))
}

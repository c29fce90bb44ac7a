package fft

import (
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
)

// tables lays out the roots of unity that a kernel needs, as its one form.
type tables struct {
	length int
	fills  []func(*kernel.Thread)
}

// tablesOf finds the tables, which follow the operand.
func tablesOf(t *kernel.Thread) []complex128 { return raw.As[complex128](t.In[1]) }

// add returns where a new table starts.
func (ts *tables) add(length int, entry func(k int64) complex128) int {
	start := ts.length
	ts.length += length
	ts.then(func(t *kernel.Thread) {
		table := tablesOf(t)[start:][:length]
		for k := range table {
			t.Poll()
			table[k] = entry(int64(k))
		}
	})
	return start
}

// then adds a step that may use the tables so far.
func (ts *tables) then(fill func(*kernel.Thread)) { ts.fills = append(ts.fills, fill) }

func (ts *tables) form(layout string) kernel.Form {
	return kernel.Form{Input: kernel.NoInput, Layout: layout, Size: ts.length * pointSize, Pack: func(t *kernel.Thread, dst, _ []byte) {
		outer := t.In
		t.In = [][]byte{nil, dst}
		for _, fill := range ts.fills {
			fill(t)
		}
		t.In = outer
	}}
}

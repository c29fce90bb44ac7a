// Package batch runs independent items of work that each need a workspace.
package batch

import "github.com/amber/amber/internal/kernel"

const (
	// scratchLimit is the largest workspace that each thread may have one of.
	scratchLimit = 4 << 20
	costPerTask  = 1 << 15
)

// Job describes the items.
type Job struct {
	Items int
	// Cost is roughly the arithmetic operations in one, and Workspace the bytes it needs.
	Cost, Workspace int
	// Do finds the workspace uninitialized and aligned to a cache line.
	Do func(t *kernel.Thread, item int, workspace []byte)
}

// Bind returns the function that does every item, and the shared memory that the
// kernel needs, of which it keeps the first reserved bytes for itself. Items with
// small workspaces run in parallel. Large ones take turns, with theirs in shared memory.
func (j Job) Bind(reserved int) (run func(*kernel.Thread), shared int) {
	if j.Items == 1 || j.Workspace > scratchLimit {
		return func(t *kernel.Thread) {
			for item := range j.Items {
				j.Do(t, item, t.Shared[reserved:][:j.Workspace])
			}
		}, reserved + j.Workspace
	}
	perTask := max(costPerTask/max(j.Cost, 1), 1)
	task := func(t *kernel.Thread, i int) {
		workspace := t.Scratch(j.Workspace)
		for item := i * perTask; item < min(j.Items, (i+1)*perTask); item++ {
			j.Do(t, item, workspace)
		}
	}
	return func(t *kernel.Thread) { t.Parallel(kernel.CeilDiv(j.Items, perTask), task) }, reserved
}

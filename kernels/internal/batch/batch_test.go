package batch

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/kerneltest"
)

func TestOnlyLargeWorkspacesAreShared(t *testing.T) {
	const items, reserved = 5, 64
	for workspace, wantShared := range map[int]int{100: reserved, scratchLimit + 1: reserved + scratchLimit + 1} {
		run, shared := Job{Items: items, Cost: costPerTask / 2, Workspace: workspace, Do: func(t *kernel.Thread, item int, room []byte) {
			room[workspace-1] = byte(item)
			t.Out[0][item] = room[len(room)-1]
		}}.Bind(reserved)
		require.Equal(t, wantShared, shared)
		bind := func(*kernel.Env) kernel.Kernel { return kernel.Kernel{Shared: shared, Run: run} }
		require.Equal(t, []byte{0, 1, 2, 3, 4}, kerneltest.Run(t, bind, nil, items)[0])
	}
}

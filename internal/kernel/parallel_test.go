package kernel

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/base/raw"
)

func begun(ctx context.Context, t *testing.T, threads int) *Thread {
	thread := &Thread{}
	thread.Begin(ctx, threads)
	t.Cleanup(thread.End)
	return thread
}

func TestEachTaskRunsOnce(t *testing.T) {
	var callers sync.WaitGroup
	for _, threads := range []int{1, 2, 7, 7} {
		callers.Go(func() {
			thread := &Thread{}
			for n := range 200 {
				thread.Begin(t.Context(), threads)
				thread.Args[0] = n
				counts := make([]int, n)
				thread.Parallel(n, func(inner *Thread, i int) {
					inner.Parallel(2, func(*Thread, int) { counts[i] += inner.Args[0] })
				})
				thread.End()
				for _, count := range counts {
					assert.Equal(t, 2*n, count)
				}
			}
		})
	}
	callers.Wait()
}

func TestACallFollowsGOMAXPROCS(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	thread := &Thread{}
	for _, procs := range []int{1, 2, 1} {
		runtime.GOMAXPROCS(procs)
		thread.Begin(t.Context(), 0)
		assert.Equal(t, min(procs, runtime.NumCPU()), thread.Threads())
		thread.End()
	}
}

func TestCancellationStopsTasks(t *testing.T) {
	reason := errors.New("enough")
	ctx, cancel := context.WithCancelCause(t.Context())
	var ran atomic.Int32
	require.PanicsWithValue(t, Abort{reason}, func() {
		begun(ctx, t, 3).Parallel(1000, func(*Thread, int) {
			ran.Add(1)
			cancel(reason)
		})
	})
	require.LessOrEqual(t, ran.Load(), int32(3))
}

func TestScratchSurvivesGrowth(t *testing.T) {
	thread := begun(t.Context(), t, 1)
	first := thread.Scratch(3)
	copy(first, "abc")
	mark := thread.Mark()
	large := thread.Scratch(1 << 20)
	clear(large)
	require.Equal(t, "abc", string(first))
	require.Zero(t, uintptr(raw.Pointer(large))%raw.CacheLine)
	thread.Release(mark)
	require.Equal(t, raw.Pointer(large), raw.Pointer(thread.Scratch(1)))
}

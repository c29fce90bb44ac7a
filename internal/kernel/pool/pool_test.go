package pool

import (
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTasksAreTakenOnceAndIdleWorkersPark(t *testing.T) {
	var p Pool[int]
	counts := make([]atomic.Int32, 100)
	f := Fork[int]{Help: func(_ *int, tasks Cursor) {
		for i, ok := tasks.Next(); ok; i, ok = tasks.Next() {
			counts[i].Add(1)
			runtime.Gosched()
		}
	}}
	f.Help(nil, f.Start(&p, len(counts), 3))
	f.Join()
	for i := range counts {
		assert.EqualValues(t, 1, counts[i].Load())
	}
	for _, w := range p.atLeast(3) {
		require.Eventually(t, w.parked.Load, time.Minute, time.Millisecond)
	}
}

func TestAWorkersPanicReachesTheCaller(t *testing.T) {
	var p Pool[int]
	helped := make(chan bool)
	f := Fork[int]{Help: func(*int, Cursor) {
		close(helped)
		panic("from a worker")
	}}
	f.Start(&p, 2, 1)
	<-helped
	require.PanicsWithValue(t, "from a worker", f.Join)

	f.Help = func(*int, Cursor) {}
	f.Start(&p, 2, 1)
	require.NotPanics(t, f.Join)
}

func TestCoresFollowGOMAXPROCS(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	assert.Equal(t, 1, Cores())
	runtime.GOMAXPROCS(runtime.NumCPU() + 3)
	assert.Equal(t, runtime.NumCPU(), Cores())
}

func TestOnlyABusyProcessSpinsFreely(t *testing.T) {
	const work = 400 * time.Microsecond
	var p patience
	at := time.Second
	step := func(pause time.Duration) {
		at += pause
		p.woke(at)
		p.worked(at, at+work)
		at += work
	}
	for range 100 {
		step(5 * time.Millisecond)
		require.Equal(t, work/workPerSpin/2, p.limit())
		at += p.limit()
		p.waited(at)
	}
	for range 100 {
		step(200 * time.Microsecond)
	}
	p.waited(at + longestSpin)
	assert.Equal(t, longestSpin, p.limit())
}

func TestAWorkerThatMostlyWaitsRests(t *testing.T) {
	var p patience
	p.woke(time.Second)
	for range 20 {
		p.worked(p.latest+5*time.Microsecond, p.latest+6*time.Microsecond)
	}
	require.True(t, p.isOverdrawn())
	p.rested(p.latest + rest)
	assert.False(t, p.isOverdrawn())
}

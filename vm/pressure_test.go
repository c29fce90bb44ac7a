package vm_test

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/vm/budget"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// twoWriters has a variable of 8 MiB, of which one function writes an element and the other all.
const twoWriters = `var @v: 2097152xf32 = 0
public func @one(%x: 1xf32, %at: i32) {
	%old = load variable=@v
	%new = dynamic_update_slice %old, %x, %at
	store %new variable=@v
	return
}
public func @all(%x: f32) {
	%new = broadcast %x shape=[2097152]
	store %new variable=@v
	return
}`

func writeOne(t *testing.T, s *vm.Session, at int32) {
	t.Helper()
	_, err := s.Call(t.Context(), "one", tensor.FromSlice([]float32{3}, 1), tensor.Scalar(at))
	require.NoError(t, err)
}

func filledSession(t *testing.T, p *vm.Program) *vm.Session {
	t.Helper()
	s := p.NewSession()
	_, err := s.Call(t.Context(), "all", tensor.Scalar(float32(2)))
	require.NoError(t, err)
	return s
}

func TestARefusedSessionKeepsNoneOfTheBudget(t *testing.T) {
	full := saved(t, filledSession(t, load(t, twoWriters)))
	for name, refused := range map[string]func(*vm.Session) error{
		"call": func(s *vm.Session) error {
			_, err := s.Call(t.Context(), "all", tensor.Scalar(float32(2)))
			return err
		},
		"restore": func(s *vm.Session) error { return s.Restore(full) },
	} {
		t.Run(name, func(t *testing.T) {
			p := load(t, twoWriters, vm.WithMemoryLimit(4*mib))
			s, replay := p.NewSession(), p.NewSession()
			writeOne(t, s, 5000)
			require.ErrorIs(t, refused(s), vm.ErrMemoryLimit)
			require.EqualValues(t, 4096, p.Memory().Sessions)

			writeOne(t, s, 9000)
			writeOne(t, replay, 5000)
			writeOne(t, replay, 9000)
			assert.True(t, bytes.Equal(saved(t, replay), saved(t, s)))
		})
	}
}

func TestRestoringGivesBackThePagesItEmpties(t *testing.T) {
	p := load(t, twoWriters)
	small := p.NewSession()
	writeOne(t, small, 5000)
	state := saved(t, small)
	writeOne(t, small, 9000)
	next := saved(t, small)
	require.NoError(t, small.Close())

	s := filledSession(t, p)
	require.NoError(t, s.Restore(state))
	assert.EqualValues(t, 4096, p.Memory().Sessions)
	writeOne(t, s, 9000)
	assert.True(t, bytes.Equal(next, saved(t, s)))
}

// A collectingWriter has the garbage collector run, and its cleanups too, before each write.
type collectingWriter struct{ written bytes.Buffer }

func (w *collectingWriter) Write(data []byte) (int, error) {
	runtime.GC()
	time.Sleep(5 * time.Millisecond)
	return w.written.Write(data)
}

func TestASessionLastsUntilItIsSaved(t *testing.T) {
	p := load(t, twoWriters)
	var w collectingWriter
	require.NoError(t, filledSession(t, p).Save(&w))
	assert.NoError(t, p.NewSession().Restore(w.written.Bytes()))
}

func TestLoadingGoesOnWhereACancelledCallLeftIt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	// A neighbour leaves room for half of the weights. When it is asked for more, the call is cancelled.
	const taken = 8 * mib
	shared := budget.New(taken + layersBytes*7/8 + 64<<10)
	var neighbour *budget.Account
	neighbour = shared.Open(func(owner budget.Owner) bool {
		cancel()
		held := neighbour.Held(owner)
		neighbour.Give(owner, held)
		return held > 0
	})
	require.NoError(t, neighbour.Take(budget.Arenas, taken))

	path, segments := writeLayers(t, 1), 0
	p := open(t, path, counting(&segments), func(s *settings.Settings) { s.Budget = shared })
	_, err := p.Call(ctx, "main", rows(2))
	require.ErrorIs(t, err, context.Canceled)
	assert.GreaterOrEqual(t, p.Memory().Weights, int64(layersBytes/2))

	assert.Equal(t, first(t, open(t, path), rows(3)), first(t, p, rows(3)))
	assert.Equal(t, 1, segments)
	assert.InEpsilon(t, layersBytes, p.Memory().Weights, 0.02)
}

func TestTheProgramUsedLongestAgoIsEvicted(t *testing.T) {
	path, shared := writeLayers(t, 1), vm.NewBudget(layersBytes*11/4)
	segments := 0
	busy := open(t, path, vm.WithBudget(shared), counting(&segments))
	others := []*vm.Program{open(t, path, vm.WithBudget(shared)), open(t, path, vm.WithBudget(shared))}
	for i := range 16 {
		first(t, busy, rows(2))
		first(t, others[i%2], rows(2))
		require.Zero(t, others[(i+1)%2].Memory().Weights)
	}
	assert.Equal(t, 1, segments)
}

// Folding %w takes an arena of 4 MiB, and %y is as large. The limit holds one at a time.
func TestFoldingGivesBackItsArena(t *testing.T) {
	f := entry(t, `public func @main(%x: f32) {
		%a = iota dtype=f32 shape=[1024, 2] axis=0
		%b = iota dtype=f32 shape=[2, 1024] axis=0
		%c = iota dtype=f32 shape=[1024, 8] axis=1
		%ab = dot %a, %b lhs_contract=[1] rhs_contract=[0] result=f32
		%w = dot %ab, %c lhs_contract=[1] rhs_contract=[0] result=f32
		%y = broadcast %x shape=[1048576]
		return %w, %y
	}`, vm.WithMemoryLimit(6*mib))
	out, err := f.Call(t.Context(), tensor.Scalar(float32(1)))
	require.NoError(t, err)
	assert.EqualValues(t, 3*1024*2, tensor.Data[float32](out[0])[3*8+2])
}

// Three programs share room for two, while their calls are cancelled at random and they are closed under them.
func TestEvictionAndClosingSpareRunningCalls(t *testing.T) {
	path, shared := writeLayers(t, 1), vm.NewBudget(layersBytes*3)
	x := rows(40)
	want := first(t, open(t, path), x)
	var running sync.WaitGroup
	for seed := range uint64(3) {
		p := open(t, path, vm.WithBudget(shared))
		for caller := range uint64(2) {
			running.Go(func() {
				defer p.Close()
				r := rand.New(rand.NewPCG(seed, caller))
				for range 60 {
					n := 1 + r.IntN(40)
					ctx, cancel := context.WithTimeout(t.Context(), time.Duration(r.IntN(5000))*time.Microsecond)
					out, err := p.Call(ctx, "main", tensor.FromSlice(tensor.Data[float32](x)[:n*256], n, 256))
					cancel()
					if err == nil {
						assert.True(t, bytes.Equal(want[:n*1024], out[0].Bytes()))
					} else if !errors.Is(err, vm.ErrMemoryLimit) && !errors.Is(err, vm.ErrClosed) {
						assert.ErrorIs(t, err, context.DeadlineExceeded)
					}
				}
			})
		}
	}
	running.Wait()
	assert.Zero(t, shared.Memory())
}

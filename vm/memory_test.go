package vm_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

const (
	mib = 1 << 20
	// layersBytes is the size of the weights in a file from writeLayers.
	layersBytes = 4 * 256 * 256 * 4
)

// writeLayers writes a model of four layers over rows of 256. Its function step also adds its first result row to a row of a 16 MiB cache.
func writeLayers(t *testing.T, seed uint64) (path string) {
	m := asm.MustParse(`var @cache: 16384x256xf32 = 0
	func @layers(%x: ?x256xf32) -> (?x256xf32) {
		return %x
	}
	public func @main(%x: ?x256xf32) {
		%y = call %x callee=@layers
		return %y
	}
	public func @step(%x: ?x256xf32, %at: i32) {
		%y = call %x callee=@layers
		%zero = constant 0 : i32
		%old = load variable=@cache
		%first = dynamic_slice %y, %zero, %zero shape=[1, 256]
		%before = dynamic_slice %old, %at, %zero shape=[1, 256]
		%row = add %before, %first
		%new = dynamic_update_slice %old, %row, %at, %zero
		store %new variable=@cache
		custom_call %row name="midway"
		return %row
	}`)
	b, r := ir.NewBuilder(), rand.New(rand.NewPCG(seed, 8))
	b.Fill(m.Func("layers").Body, func(x []*ir.Value) []*ir.Value {
		y := x[0]
		for range 4 {
			w := b.Constant(ir.TensorOf(tensor.F32, 256, 256), noise(r, 256, 256).Bytes())
			y = b.Op(ir.OpTanh, b.Dot(y, w, ir.Dot{LhsContract: []int{1}, RhsContract: []int{1}}))
		}
		return []*ir.Value{y}
	})
	artifact, err := encoder.Encode(bridge.Seal(m), encoder.Options{})
	require.NoError(t, err)
	path = filepath.Join(t.TempDir(), "model.bc")
	require.NoError(t, os.WriteFile(path, artifact, 0o666))
	return path
}

type midwayKey struct{}

// open opens a file from writeLayers. A step fails midway with the error that its context holds, if any.
func open(t *testing.T, path string, options ...vm.Option) *vm.Program {
	program, err := vm.Open(path, append(options, vm.WithHostFunc("midway", func(ctx context.Context, _ string, _ []*tensor.Tensor) ([]*tensor.Tensor, error) {
		err, _ := ctx.Value(midwayKey{}).(error)
		return nil, err
	}))...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, program.Close()) })
	return program
}

func rows(n int) *tensor.Tensor { return noise(rand.New(rand.NewPCG(9, 9)), n, 256) }

func first(t *testing.T, p *vm.Program, x *tensor.Tensor) []byte {
	t.Helper()
	out, err := p.Call(t.Context(), "main", x)
	require.NoError(t, err)
	return out[0].Bytes()
}

func TestWeightsAreHeldOnceAndAllIsGivenBack(t *testing.T) {
	budget := vm.NewBudget(64 * mib)
	p := open(t, writeLayers(t, 1), vm.WithBudget(budget))
	session := p.NewSession()
	for _, n := range []int{1, 3, 64, 500} {
		first(t, p, rows(n))
		_, err := session.Call(t.Context(), "step", rows(n), tensor.Scalar(int32(n)))
		require.NoError(t, err)
	}
	held := p.Memory()
	assert.InEpsilon(t, layersBytes, held.Weights, 0.02)
	assert.Positive(t, held.Plans)
	assert.GreaterOrEqual(t, held.Arenas, int64(500*256*4))
	assert.Positive(t, held.Sessions)
	assert.LessOrEqual(t, held.Sessions, int64(16<<10))
	assert.Zero(t, held.Calls)
	assert.Equal(t, held, budget.Memory())

	require.NoError(t, p.Close())
	require.NoError(t, session.Save(new(bytes.Buffer)), "a session outlasts its program")
	require.NoError(t, session.Close())
	assert.Zero(t, budget.Memory())
	assert.ErrorIs(t, session.Save(new(bytes.Buffer)), vm.ErrClosed)
}

func TestProgramsTakeTurnsInABudgetForOne(t *testing.T) {
	budget, x := vm.NewBudget(layersBytes*7/4), rows(2)
	paths := []string{writeLayers(t, 1), writeLayers(t, 2)}
	programs := []*vm.Program{open(t, paths[0], vm.WithBudget(budget)), open(t, paths[1], vm.WithBudget(budget))}
	for i := range 4 {
		require.Equal(t, first(t, open(t, paths[i%2]), x), first(t, programs[i%2], x))
		require.LessOrEqual(t, budget.Memory().Total(), budget.Limit())
	}
}

func TestARefusedCallCostsTheNextNothing(t *testing.T) {
	p := open(t, writeLayers(t, 1), vm.WithMemoryLimit(4*mib))
	want := first(t, p, rows(8))
	_, err := p.Call(t.Context(), "main", rows(4096))
	require.ErrorIs(t, err, vm.ErrMemoryLimit)
	assert.GreaterOrEqual(t, p.Memory().Weights, int64(layersBytes))
	assert.Equal(t, want, first(t, p, rows(8)))
}

func TestWhatIsDroppedIsFreed(t *testing.T) {
	budget := vm.NewBudget(8 * mib)
	func() {
		p, err := vm.Open(writeLayers(t, 1), vm.WithBudget(budget))
		require.NoError(t, err)
		first(t, p, rows(1))
	}()
	require.Eventually(t, func() bool {
		runtime.GC()
		return budget.Memory().Total() == 0
	}, time.Minute, time.Millisecond)

	p := load(t, "var @v: 524288xf32 = 1\npublic func @main() {\n%v = load variable=@v\nstore %v variable=@v\nreturn\n}", vm.WithBudget(budget))
	for range 12 { // sessions of 2 MiB
		_, err := p.NewSession().Call(t.Context(), "")
		require.NoError(t, err)
	}
}

func TestAFileThatChangesGivesOldAnswersOrAnError(t *testing.T) {
	other, err := os.ReadFile(writeLayers(t, 2))
	require.NoError(t, err)
	for message, content := range map[string][]byte{"damaged": other, "truncated": nil} {
		path := writeLayers(t, 1)
		warm, cold := open(t, path), open(t, path)
		want := first(t, warm, rows(3))
		require.NoError(t, os.WriteFile(path, content, 0o666))
		assert.Equal(t, want[:1024], first(t, warm, rows(1)))
		_, err = cold.Call(t.Context(), "main", rows(3))
		assert.ErrorContains(t, err, message)
	}
}

var soak = flag.Duration("soak", 300*time.Millisecond, "how long TestSoak runs")

// Eight callers use random sizes, sessions, failures and cancellations, under a limit that just holds their largest calls.
func TestSoak(t *testing.T) {
	const callers, longest = 8, 400
	const largestCall = 3*longest*256*4 + 64<<10
	path, budget := writeLayers(t, 1), vm.NewBudget(layersBytes+mib+callers*largestCall*5/4)
	p := open(t, path, vm.WithBudget(budget))
	x := rows(longest)
	want := first(t, open(t, path), x)
	errMidway := errors.New("midway")

	var calls atomic.Int64
	caller := func(r *rand.Rand, end time.Time) error {
		session, steps := p.NewSession(), float32(0)
		defer func() { session.Close() }()
		for time.Now().Before(end) {
			calls.Add(1)
			n := 1 + r.IntN(longest)
			input := tensor.FromSlice(tensor.Data[float32](x)[:n*256], n, 256)
			ctx, cancel := context.WithTimeout(t.Context(), []time.Duration{time.Hour, time.Duration(r.IntN(1000)) * time.Microsecond}[r.IntN(2)])
			var out []*tensor.Tensor
			var err error
			switch choice := r.IntN(20); {
			case choice == 0:
				session.Close()
				session, steps = p.NewSession(), 0
			case choice == 1:
				session, err = session.Fork() // and the old one is dropped
			case choice == 2:
				if _, err = p.Call(ctx, "main", tensor.New(tensor.F32, 8192, 256)); errors.Is(err, vm.ErrMemoryLimit) {
					err = nil
				}
			case choice == 3:
				_, err = session.Call(context.WithValue(ctx, midwayKey{}, errMidway), "step", input, tensor.Scalar(int32(7)))
			case choice < 10:
				if out, err = session.Call(ctx, "step", input, tensor.Scalar(int32(7))); err == nil {
					steps += raw.As[float32](want)[0]
					if found := tensor.Data[float32](out[0])[0]; found != steps {
						err = fmt.Errorf("the session holds %v, expected %v", found, steps)
					}
				}
			default:
				if out, err = p.Call(ctx, "main", input); err == nil && !bytes.Equal(out[0].Bytes(), want[:n*1024]) {
					err = fmt.Errorf("wrong results for %d rows", n)
				}
			}
			cancel()
			if err != nil && !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, errMidway) {
				return err
			}
		}
		return nil
	}

	// The heap is measured after each tenth of the time.
	var heaps []uint64
	for round := range uint64(10) {
		var running sync.WaitGroup
		for i := range uint64(callers) {
			running.Go(func() { assert.NoError(t, caller(rand.New(rand.NewPCG(round, i)), time.Now().Add(*soak/10))) })
		}
		running.Wait()
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		heaps = append(heaps, stats.HeapAlloc)
	}
	t.Logf("%d calls; the heap went through %v; the budget ends at %+v", calls.Load(), heaps, budget.Memory())
	assert.Less(t, heaps[9], slices.Max(heaps[:5])+2*mib)
	assert.Zero(t, budget.Memory().Calls)
}

package vm_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

const sumAndSwap = `public func @main(%a "a": ?xf32 donated, %b "b": ?xf32) -> (?xf32 "sum", ?xf32 "a") {
	%sum = add %a, %b
	return %sum, %a
}`

const callsHost = `public func @main(%x: 2xf32) {
	%y = custom_call %x name="double" config="twice" results=[2xf32]
	%z = neg %y
	return %z
}`

func TestSignature(t *testing.T) {
	f := entry(t, sumAndSwap)
	require.Equal(t, "main", f.Name())
	require.Equal(t, vm.Port{Name: "a", DType: tensor.F32, Shape: []int{vm.AnySize}, Donated: true}, f.Inputs()[0])
	require.Equal(t, "sum: ?xf32", f.Outputs()[0].String())
	require.Equal(t, "arr_0", entry(t, callsHost).Inputs()[0].Name)
}

func TestWrongCalls(t *testing.T) {
	program := load(t, sumAndSwap)
	_, err := program.Call(t.Context(), "other")
	require.ErrorIs(t, err, vm.ErrNoFunc)
	require.ErrorContains(t, err, `"other": the program has ["main"]`)
	for message, inputs := range map[string][]*tensor.Tensor{
		"expected 2 inputs [a: ?xf32 b: ?xf32], found 1": tensors(t, "1xf32=1"),
		"input 1 (b): expected ?xf32, found 1xi32":       tensors(t, "1xf32=1", "1xi32=1"),
		"input 0 (a): expected ?xf32, found 1x1xf32":     tensors(t, "1x1xf32=1", "1xf32=1"),
		"input 1 (b: ?xf32) is missing":                  append(tensors(t, "1xf32=1"), nil),
	} {
		_, err := program.Call(t.Context(), "main", inputs...)
		require.ErrorIs(t, err, vm.ErrSignature)
		require.ErrorContains(t, err, message)
	}
}

func TestWrongOptions(t *testing.T) {
	artifact, err := encoder.Encode(bridge.Seal(asm.MustParse(sumAndSwap)), encoder.Options{})
	require.NoError(t, err)
	for message, option := range map[string]vm.Option{
		`found "mmx"`: vm.WithISA("mmx"), "threads, found -1": vm.WithThreads(-1), "limit of 0 or more": vm.WithMemoryLimit(-1),
	} {
		_, err := vm.Load(artifact, option)
		require.ErrorContains(t, err, message)
	}
}

func TestCallNamed(t *testing.T) {
	f, in := entry(t, sumAndSwap), tensors(t, "2xf32=1,2", "2xf32=10,20")
	out, err := f.CallNamed(t.Context(), map[string]*tensor.Tensor{"b": in[1], "a": in[0]})
	require.NoError(t, err)
	requireTensors(t, []*tensor.Tensor{out["sum"], out["a"]}, "2xf32=11,22", "2xf32=1,2")
	_, err = f.CallNamed(t.Context(), map[string]*tensor.Tensor{"a": in[0], "c": in[1]})
	require.ErrorContains(t, err, `found ["c"]`)
}

func TestResultsShareNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, options ...vm.Option) {
		f := entry(t, `public func @main(%x: 2xf32) {
			%c = constant [3, 4] : 2xf32
			%y = add %x, %c
			return %x, %c, %y, %y
		}`, options...)
		in := tensors(t, "2xf32=1,2")
		for range 2 {
			out, err := f.Call(t.Context(), in...)
			require.NoError(t, err)
			for i, want := range []string{"2xf32=1,2", "2xf32=3,4", "2xf32=4,6", "2xf32=4,6"} {
				requireTensors(t, out[i:i+1], want)
				clear(out[i].Bytes())
			}
		}
	})
}

func TestDonation(t *testing.T) {
	bothWays(t, func(t *testing.T, options ...vm.Option) {
		f := entry(t, sumAndSwap, options...)
		in := tensors(t, "2xf32=1,2", "2xf32=10,20")
		out, err := f.CallDonating(t.Context(), in...)
		require.NoError(t, err)
		require.Same(t, in[0], out[0])
		requireTensors(t, out, "2xf32=11,22", "2xf32=1,2")

		// Feeding results back, crosswise, donates both.
		require.NoError(t, f.CallInto(t.Context(), out, out[1], out[0]))
		requireTensors(t, out, "2xf32=12,24", "2xf32=1,2")
		require.NoError(t, f.CallInto(t.Context(), out, out[0], out[0]))
		requireTensors(t, out, "2xf32=24,48", "2xf32=12,24")
	})
}

func TestWarmCallsAllocateOnlyResults(t *testing.T) {
	f := entry(t, `public func @main(%x: 300x300xf32) {
		%d = dot %x, %x lhs_contract=[1] rhs_contract=[0] result=f32
		%t = transpose %d perm=[1, 0]
		%y = add %d, %t
		return %y
	}`, vm.WithThreads(2))
	x, out := tensor.New(tensor.F32, 300, 300), make([]*tensor.Tensor, 1)
	inputs := []*tensor.Tensor{x}
	require.Zero(t, testing.AllocsPerRun(20, func() { _ = f.CallInto(t.Context(), out, inputs...) }))
	require.Equal(t, x.Shape(), out[0].Shape())
	const listTensorShapeAndData = 4
	require.LessOrEqual(t, testing.AllocsPerRun(20, func() { _, _ = f.Call(t.Context(), inputs...) }), float64(listTensorShapeAndData))
}

func TestConcurrentCallsWithManyShapes(t *testing.T) {
	f := entry(t, sumAndSwap, vm.WithThreads(3))
	var callers sync.WaitGroup
	for caller := range 8 {
		callers.Go(func() {
			for i := range 60 { // more shapes in all than the cache holds
				x := make([]float32, 1+(caller*37+i)%200+i%2*100_000)
				x[len(x)-1] = float32(caller)
				out, err := f.Call(t.Context(), tensor.FromSlice(x), tensor.FromSlice(x))
				if assert.NoError(t, err) {
					assert.Equal(t, float32(2*caller), tensor.Data[float32](out[0])[len(x)-1])
				}
			}
		})
	}
	callers.Wait()
}

func TestHostFunc(t *testing.T) {
	bothWays(t, func(t *testing.T, options ...vm.Option) {
		call := func(host vm.HostFunc) ([]*tensor.Tensor, error) {
			return entry(t, callsHost, append(options, vm.WithHostFunc("double", host))...).Call(t.Context(), tensors(t, "2xf32=1,2")...)
		}
		out, err := call(func(_ context.Context, config string, args []*tensor.Tensor) ([]*tensor.Tensor, error) {
			require.Equal(t, "twice", config)
			x := tensor.Data[float32](args[0])
			return []*tensor.Tensor{tensor.FromSlice([]float32{2 * x[0], 2 * x[1]})}, nil
		})
		require.NoError(t, err)
		requireTensors(t, out, "2xf32=-2,-4")

		_, err = call(func(context.Context, string, []*tensor.Tensor) ([]*tensor.Tensor, error) {
			return nil, os.ErrPermission
		})
		var trap *vm.Trap
		require.ErrorAs(t, err, &trap)
		require.Equal(t, "custom_call", trap.Op)
		require.ErrorIs(t, err, os.ErrPermission)

		_, err = call(func(context.Context, string, []*tensor.Tensor) ([]*tensor.Tensor, error) {
			return tensors(t, "3xf32=0"), nil
		})
		require.ErrorContains(t, err, "trap: custom_call: expected results of types [2xf32], found [3xf32]")

		_, err = call(func(context.Context, string, []*tensor.Tensor) ([]*tensor.Tensor, error) { panic("oops") })
		require.ErrorIs(t, err, vm.ErrInternal)

		_, err = entry(t, callsHost, options...).Call(t.Context(), tensors(t, "2xf32=1,2")...)
		require.ErrorContains(t, err, `no host function is bound to the custom call "double"`)
	})
}

func TestCancellation(t *testing.T) {
	for name, state := range map[string]string{"scalars": "f32", "kernels": "100000xf32"} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, options ...vm.Option) {
				f := entry(t, `public func @main(%x: `+state+`) {
					%y = while %x (%a: `+state+`) {
						%forever = constant true : i1
						return %forever
					} (%a: `+state+`) {
						%b = neg %a
						return %b
					}
					return %y
				}`, options...)
				reason := errors.New("enough")
				ctx, cancel := context.WithTimeoutCause(t.Context(), 5*time.Millisecond, reason)
				defer cancel()
				_, err := f.Call(ctx, tensors(t, state+"=1")...)
				require.ErrorIs(t, err, reason)
			})
		})
	}
}

func TestMemoryLimit(t *testing.T) {
	const fill = `public func @main(%n: i64, %x: f32) {
		%y = broadcast %x shape=[%n]
		return %y
	}`
	bothWays(t, func(t *testing.T, options ...vm.Option) {
		f := entry(t, fill, append(options, vm.WithMemoryLimit(1<<20))...)
		_, err := f.Call(t.Context(), tensors(t, "i64=300000", "f32=1")...)
		require.ErrorIs(t, err, vm.ErrMemoryLimit)
		for range 10 { // results are the caller's, and stop counting
			_, err = f.Call(t.Context(), tensors(t, "i64=100000", "f32=1")...)
			require.NoError(t, err)
		}
	})
}

func TestCloseWaitsForCalls(t *testing.T) {
	artifact, err := encoder.Encode(bridge.Seal(asm.MustParse(callsHost)), encoder.Options{})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "model.bc")
	require.NoError(t, os.WriteFile(path, artifact, 0o600))
	entered, finish, closed := make(chan struct{}), make(chan struct{}), make(chan error)
	program, err := vm.Open(path, vm.WithHostFunc("double", func(_ context.Context, _ string, args []*tensor.Tensor) ([]*tensor.Tensor, error) {
		close(entered)
		select {
		case <-finish:
			return args, nil
		case <-closed:
			return nil, errors.New("closed during a call")
		}
	}))
	require.NoError(t, err)
	go func() {
		<-entered
		time.AfterFunc(20*time.Millisecond, func() { close(finish) })
		closed <- program.Close()
	}()
	in := tensors(t, "2xf32=1,2")
	out, err := program.Call(t.Context(), "main", in...)
	require.NoError(t, err)
	require.NoError(t, <-closed)
	requireTensors(t, out, "2xf32=-1,-2")
	_, err = program.Call(t.Context(), "main", in...)
	require.ErrorIs(t, err, vm.ErrClosed)
	require.NoError(t, program.Close())
}

package vm_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// sameBits treats all NaNs as one.
func sameBits(a, b *tensor.Tensor) bool {
	if !a.DType().IsFloat() && !a.DType().IsComplex() {
		return slices.Equal(a.Shape(), b.Shape()) && slices.Equal(a.Bytes(), b.Bytes())
	}
	part := scalar.Part(a.DType())
	for i := range len(a.Bytes()) / part.Size() {
		x, y := scalar.Get(part, a.Bytes(), i), scalar.Get(part, b.Bytes(), i)
		if x != y && !(math.IsNaN(scalar.Float(part, x)) && math.IsNaN(scalar.Float(part, y))) {
			return false
		}
	}
	return slices.Equal(a.Shape(), b.Shape())
}

// requireAlike runs a module with each of the options, and requires the bits that the first gives.
func requireAlike(t *testing.T, name string, m *ir.Module, inputs []*tensor.Tensor, ways ...vm.Option) {
	t.Helper()
	var first []*tensor.Tensor
	for way, option := range ways {
		program := loadModule(t, m, option)
		results, err := program.Call(t.Context(), "", inputs...)
		if err != nil {
			require.NoError(t, err, "%s\n%s", name, asm.String(m))
		}
		require.NoError(t, program.Close())
		if way == 0 {
			first = results
		}
		for i, want := range first {
			if !sameBits(want, results[i]) {
				require.Fail(t, "results differ", "%s, way %d, result %d: expected %s, found %s\n%s", name, way, i, want, results[i], asm.String(m))
			}
		}
	}
}

var interpreted, portable, native = vm.WithoutOptimization(), vm.WithISA("portable"), vm.WithISA("")

// hardNumbers include angles that the handlers leave to Go.
var hardNumbers = []float64{0, math.Copysign(0, -1), 1, -1, 0.5, 2.5, -7, 31, 33, 100, -128, 3e6, -1e30, 1e-40, math.Inf(1), math.NaN()}

func hardTensor(r *rand.Rand, dtype tensor.DType, shape ...int) *tensor.Tensor {
	x, part := tensor.New(dtype, shape...), scalar.Part(dtype)
	for i := range len(x.Bytes()) / part.Size() {
		scalar.Put(part, x.Bytes(), i, scalar.FromFloat(part, hardNumbers[r.IntN(len(hardNumbers))]))
	}
	return x
}

var cellTypes = []tensor.DType{
	tensor.Bool, tensor.I4, tensor.I8, tensor.U8, tensor.I16, tensor.U16, tensor.I32, tensor.U32, tensor.I64, tensor.U64,
	tensor.F8E4M3FN, tensor.BF16, tensor.F16, tensor.F32, tensor.F64, tensor.C64,
}

// attrsOf lists the attributes to try an op with.
func attrsOf(op ir.Op) (all []any) {
	switch op {
	case ir.OpCompare:
		for direction := range ir.LT + 1 {
			all = append(all, &ir.Compare{Direction: direction})
		}
		return append(all, &ir.Compare{Direction: ir.LT, Total: true})
	case ir.OpConvert, ir.OpBitcast:
		for _, dtype := range cellTypes {
			all = append(all, &ir.Cast{To: dtype})
		}
		return all
	case ir.OpReducePrecision:
		return []any{&ir.ReducePrecision{ExponentBits: 5, MantissaBits: 3}}
	}
	return []any{nil}
}

// The interpreter runs the vector loops, so every op on a scalar, on a strip and on a mix must give its bits.
func TestCellsHaveEveryPointwiseOp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 5))
	for _, dtype := range cellTypes {
		var params []ir.Type
		var inputs []*tensor.Tensor
		for _, shapes := range [][2][]int{{nil, nil}, {nil, nil}, {{4}, {4}}, {{4}, {4}}, {{4}, {4}}, {{4}, nil}} {
			inputs = append(inputs, hardTensor(r, tensor.Bool, shapes[0]...), hardTensor(r, dtype, shapes[0]...), hardTensor(r, dtype, shapes[1]...))
		}
		for _, x := range inputs {
			params = append(params, ir.TensorOf(x.DType(), x.Shape()...))
		}
		b := ir.NewBuilder()
		b.Func("main", params, func(args []*ir.Value) (results []*ir.Value) {
			for operands := range slices.Chunk(args, 3) {
				for _, op := range ir.Ops() {
					if !op.Has(ir.Pointwise) || op.Info().Effect != ir.Pure {
						continue
					}
					arity, _ := ir.Arity(op.Info().Operands)
					for _, attrs := range attrsOf(op) {
						in := &ir.Instr{Op: op, Attrs: attrs, Args: operands[min(3-arity, 1):][:arity]}
						if _, err := ir.InferWith(nil, in); err == nil {
							results = append(results, b.Add(in)...)
						}
					}
				}
			}
			return results
		}).Public = true
		require.Greater(t, len(b.Module.Funcs[0].Results), 100)
		requireAlike(t, dtype.String(), b.Module, inputs, interpreted, portable, native)
	}
}

// Random loops reach the handlers that take operands from the accumulator, and those for pairs.
func TestHandlersAgreeWithTheirTwin(t *testing.T) {
	floatOps := []ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpMul, ir.OpDiv, ir.OpMax, ir.OpMin}
	integerOps := []ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpXor, ir.OpAnd, ir.OpMax, ir.OpShiftRightLogical, ir.OpRem}
	for seed := range uint64(240) {
		r := rand.New(rand.NewPCG(seed, 2))
		dtype, ops := []tensor.DType{tensor.F32, tensor.F32, tensor.F64, tensor.I32, tensor.I64, tensor.U8}[seed%6], floatOps
		if dtype.IsInteger() {
			ops = integerOps
		}
		const rows, width = 12, 6
		table := tensor.New(dtype, rows, width)
		for i := range table.Len() {
			scalar.Put(dtype, table.Bytes(), i, scalar.FromFloat(dtype, 1+9*r.Float64()))
		}
		b := ir.NewBuilder()
		body := func(state []*ir.Value) []*ir.Value {
			count, memory, values := state[0], state[1], slices.Clone(state[2:])
			pick := func() *ir.Value { return values[max(len(values)-1-r.IntN(2)*r.IntN(8), 0)] }
			place := func() []*ir.Value { // often out of range
				return []*ir.Value{count, []*ir.Value{b.Int(count.DType, 1), b.Convert(pick(), count.DType)}[r.IntN(2)]}
			}
			for range 5 + r.IntN(40) {
				switch x := pick(); r.IntN(12) {
				case 0:
					values = append(values, b.Reshape(b.DynamicSlice(memory, place(), ir.Statics(1, 1)), nil))
				case 1:
					memory = b.DynamicUpdateSlice(memory, b.Reshape(x, ir.Statics(1, 1)), place())
				case 2:
					values = append(values, b.Select(b.Compare(ir.Direction(r.IntN(6)), x, pick()), pick(), pick()))
				case 3:
					row := b.Reshape(b.DynamicSlice(memory, place(), ir.Statics(1, 4)), ir.Statics(4))
					strip := b.Op(ops[r.IntN(len(ops))], row, x)
					memory = b.DynamicUpdateSlice(memory, b.Reshape(strip, ir.Statics(1, 4)), place())
				default:
					values = append(values, b.Op(ops[r.IntN(len(ops))], x, pick()))
				}
			}
			return []*ir.Value{b.Op(ir.OpAdd, count, b.Int(count.DType, 1)), memory, pick(), pick(), state[2+r.IntN(3)]}
		}
		b.Func("main", []ir.Type{ir.TensorOf(dtype, rows, width)}, func(args []*ir.Value) []*ir.Value {
			zero := b.Int([]tensor.DType{tensor.I32, tensor.I64}[r.IntN(2)], 0)
			return b.While([]*ir.Value{zero, args[0], b.Int(dtype, 2), b.Int(dtype, 3), b.Int(dtype, 5)},
				func(state []*ir.Value) *ir.Value { return b.Compare(ir.LT, state[0], b.Int(zero.DType, rows)) }, body)
		}).Public = true
		ways := []vm.Option{portable, native}
		if dtype != tensor.F32 { // whose products join their sums
			ways = append(ways, interpreted)
		}
		requireAlike(t, fmt.Sprint("seed ", seed), b.Module, []*tensor.Tensor{table}, ways...)
	}
}

func TestAnEndlessLoopOfCellsStopsAtItsDeadline(t *testing.T) {
	const endless = `public func @main(%x: i32) {
		%y = while %x (%i: i32) {
			%more = compare %i, %x direction=eq
			return %more
		} (%i: i32) {
			%j = and %i, %x
			return %j
		}
		return %y
	}`
	for _, option := range []vm.Option{portable, native} {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
		_, err := entry(t, endless, option).Call(ctx, tensor.Scalar(int32(3)))
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded)
	}
}

// The importer writes NumPy's // and % in this way.
func TestFlooredDivision(t *testing.T) {
	for divisor, want := range map[int][2]string{
		4: {"6xi32=-2,-1,-1,0,1,-536870912", "6xi32=3,0,3,0,3,0"},
		3: {"6xi32=-2,-2,-1,0,2,-715827883", "6xi32=1,2,2,0,1,1"},
	} {
		f := entry(t, fmt.Sprintf(`public func @main(%%x: 6xi32) {
			%%zero = constant 0 : i32
			%%one = constant 1 : i32
			%%n = constant %d : i32
			%%q = div %%x, %%n
			%%r = rem %%x, %%n
			%%inexact = compare %%r, %%zero direction=ne
			%%sign = sign %%x
			%%unlike = compare %%sign, %%one direction=ne
			%%isRoundedUp = and %%unlike, %%inexact
			%%less = sub %%q, %%one
			%%floor = select %%isRoundedUp, %%less, %%q
			%%negative = compare %%r, %%zero direction=lt
			%%wraps = and %%negative, %%inexact
			%%more = add %%r, %%n
			%%modulus = select %%wraps, %%more, %%r
			return %%floor, %%modulus
		}`, divisor))
		results, err := f.Call(t.Context(), tensors(t, "6xi32=-5,-4,-1,0,7,-2147483648")...)
		require.NoError(t, err)
		requireTensors(t, results, want[:]...)
	}
}

func TestAScatterWithEmptyIndexVectorsKeepsItsLastUpdate(t *testing.T) {
	results, err := entry(t, `public func @main(%x: 1xi32, %indices: 3x0xi32, %updates: 3x1xi32) {
		%y = scatter %x, %indices, %updates window_axes=[1] index_axis=1 (%old: i32, %new: i32) {
			return %new
		}
		return %y
	}`).Call(t.Context(), tensor.New(tensor.I32, 1), tensor.New(tensor.I32, 3, 0), tensors(t, "3x1xi32=4,5,6")[0])
	require.NoError(t, err)
	requireTensors(t, results, "1xi32=6")
}

package campaign

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

func isSum(in *ir.Instr) bool {
	if in.Op == ir.OpReduce || in.Op == ir.OpReduceWindow {
		return adds(in)
	}
	return in.Op == ir.OpDot || in.Op == ir.OpConv
}

func isScatteredSum(in *ir.Instr) bool { return in.Op == ir.OpScatter && adds(in) }

func adds(in *ir.Instr) bool {
	op, isPlain := in.Regions[0].PlainCombiner()
	return isPlain && op == ir.OpAdd
}

// wideSums computes the sums of a plain run again in f64, each from the operands that it had in that run.
type wideSums struct {
	// programs hold one instruction each.
	programs map[string]*vm.Program
	// sizes are the latest values of the registers that may hold a size.
	sizes map[*ir.Value]int
	// err is the first failure.
	err error
}

// sums describes the result of an instruction.
type sums struct {
	// values is nil for complex numbers. Magnitudes are the sums of the terms' absolute values.
	values, magnitudes []float64
	// terms is the most that one sum has, and accumulator the type in which Amber adds them.
	terms       float64
	accumulator tensor.DType
}

func newWideSums() *wideSums {
	return &wideSums{programs: map[string]*vm.Program{}, sizes: map[*ir.Value]int{}}
}

func (w *wideSums) close() {
	for _, p := range w.programs {
		p.Close()
	}
}

// noteSize must see every instruction.
func (w *wideSums) noteSize(in *ir.Instr, results []*tensor.Tensor) {
	if len(results) == 1 && results[0].DType() == tensor.I64 && results[0].Len() == 1 {
		w.sizes[in.Results[0]] = int(number(results[0], 0))
	}
}

// of reports false if it fails.
func (w *wideSums) of(in *ir.Instr, args []*tensor.Tensor, result *tensor.Tensor) (s sums, ok bool) {
	attrs := w.wideAttrs(in)
	s.terms, s.accumulator = termsOf(attrs, args, result)
	s.magnitudes = w.run(in, attrs, args, modulus)
	if result.DType().IsFloat() {
		s.values = w.run(in, attrs, args, number)
	}
	return s, w.err == nil
}

// wideAttrs returns the attributes with every size known, and f64 results.
func (w *wideSums) wideAttrs(in *ir.Instr) any {
	registers := in.Sizes
	attrs := ir.MapSizes(in.Attrs, func(size int) int {
		if size != ir.Dynamic {
			return size
		}
		register := registers[0]
		registers = registers[1:]
		if bits, isConstant := ir.SplatBits(register); isConstant {
			return int(int64(bits))
		}
		size, known := w.sizes[register]
		if !known {
			w.err = errors.New("a size of a sum was not seen being computed")
		}
		return size
	})
	switch a := attrs.(type) {
	case *ir.Dot:
		a.Result = tensor.F64
	case *ir.Conv:
		a.Result = tensor.F64
	}
	return attrs
}

func termsOf(attrs any, args []*tensor.Tensor, result *tensor.Tensor) (terms float64, accumulator tensor.DType) {
	operands, own := scalar.Part(args[0].DType()), scalar.Part(result.DType())
	wider := atLeastF32(own)
	if operands == tensor.F64 {
		wider = operands
	}
	switch a := attrs.(type) {
	case *ir.Dot:
		return float64(ir.Product(ir.Pick(args[0].Shape(), a.LhsContract))), wider
	case *ir.Conv:
		return float64(args[1].Len() / result.Shape()[len(result.Shape())-1]), wider
	case *ir.OnAxes:
		return float64(args[0].Len()/result.Len() + 1), wider
	case *ir.Window:
		return float64(ir.Product(a.Shape) + 1), own
	}
	return float64(args[1].Len() + 1), own // a scatter may send each window to one place
}

func atLeastF32(dtype tensor.DType) tensor.DType {
	if scalar.Narrow(dtype) != nil {
		return tensor.F32
	}
	return dtype
}

// modulus returns the magnitude of element i.
func modulus(t *tensor.Tensor, i int) float64 {
	if t.DType().IsComplex() {
		return math.Hypot(number(t, 2*i), number(t, 2*i+1))
	}
	return math.Abs(number(t, i))
}

// run applies the instruction to what element makes of each inexact operand's elements.
func (w *wideSums) run(in *ir.Instr, attrs any, args []*tensor.Tensor, element func(*tensor.Tensor, int) float64) []float64 {
	if w.err != nil {
		return nil
	}
	inputs, types := make([]*tensor.Tensor, len(args)), make([]ir.Type, len(args))
	for k, arg := range args {
		inputs[k] = arg
		if scalar.Part(arg.DType()).IsFloat() {
			inputs[k] = tensor.New(tensor.F64, arg.Shape()...)
			numbers := raw.As[float64](inputs[k].Bytes())
			for i := range numbers {
				numbers[i] = element(arg, i)
			}
		}
		types[k] = typeOf(inputs[k])
	}
	p, err := w.program(in.Op, attrs, types)
	var results []*tensor.Tensor
	if err == nil {
		results, err = p.Call(context.Background(), "main", inputs...)
	}
	if err != nil {
		w.err = fmt.Errorf("%s fails in f64\n%w", in.Op, err)
		return nil
	}
	return raw.As[float64](results[0].Bytes())
}

func (w *wideSums) program(op ir.Op, attrs any, operands []ir.Type) (p *vm.Program, err error) {
	key := fmt.Sprint(op, attrs, operands)
	if p := w.programs[key]; p != nil {
		return p, nil
	}
	defer ir.Catch(&err)
	b := ir.NewBuilder()
	b.Func("main", operands, func(params []*ir.Value) []*ir.Value {
		in := &ir.Instr{Op: op, Attrs: attrs, Args: params}
		if op.Info().Regions != "" {
			in.Regions = append(in.Regions, b.Combiner(ir.OpAdd, tensor.F64))
		}
		return b.Add(in)
	}).Public = true
	artifact, err := encoder.Encode(bridge.Seal(b.Module), encoder.Options{Strip: true})
	if err != nil {
		return nil, err
	}
	if p, err = vm.Load(artifact, vm.WithThreads(1), vm.WithoutOptimization()); err == nil {
		w.programs[key] = p
	}
	return p, err
}

// isLongInOrder reports whether SPEC.md has the op add so many terms one by one that a source's user would not accept the result.
func (s sums) isLongInOrder(in *ir.Instr) bool {
	const long = 512
	return s.terms > long && s.values != nil && (in.Op == ir.OpReduceWindow || in.Op == ir.OpScatter && s.accumulator.Bits() < 32)
}

// store rounds the values once, into t.
func (s sums) store(t *tensor.Tensor) {
	for i, x := range s.values {
		scalar.Put(t.DType(), t.Bytes(), i, scalar.FromFloat(t.DType(), x))
	}
}

// runWithWideSums is a plain run in which long running sums and scatters neither stall nor drift.
func (p *program) runWithWideSums() (outcome, error) {
	w := newWideSums()
	defer w.close()
	o, err := p.run(lending, watching(func(in *ir.Instr, args, results []*tensor.Tensor) error {
		w.noteSize(in, results)
		if (isSum(in) || isScatteredSum(in)) && results[0].DType().IsFloat() && results[0].Len() > 0 {
			if s, ok := w.of(in, args, results[0]); ok && s.isLongInOrder(in) {
				s.store(results[0])
			}
		}
		return nil
	}))
	return o, errors.Join(err, w.err)
}

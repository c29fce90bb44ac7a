package campaign

import (
	"context"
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
	if in.Op == ir.OpReduce || in.Op == ir.OpReduceWindow || in.Op == ir.OpScatter {
		op, isPlain := in.Regions[0].PlainCombiner()
		return isPlain && op == ir.OpAdd
	}
	return in.Op == ir.OpDot || in.Op == ir.OpConv
}

// wideSums computes the sums of a plain run again in f64, each from the operands that it had in that run.
type wideSums struct {
	// programs hold one instruction each.
	programs map[string]*vm.Program
	// err is the first failure.
	err error
}

// sums describes the result of an instruction.
type sums struct {
	// values is nil for complex numbers.
	values []float64
	// magnitudes are what SPEC.md's bounds on error are relative to: mostly the sums of the terms' absolute values.
	magnitudes []float64
	// terms is the most that one sum has.
	terms float64
}

func newWideSums() *wideSums {
	return &wideSums{programs: map[string]*vm.Program{}}
}

func (w *wideSums) close() {
	for _, p := range w.programs {
		p.Close()
	}
}

// of reports false if it fails.
func (w *wideSums) of(in *ir.Instr, args, sizes []*tensor.Tensor, result *tensor.Tensor) (s sums, ok bool) {
	attrs := wideAttrs(in, sizes)
	s.terms = float64(termsOf(attrs, args, result))
	run := func(elements ...element) []float64 { return w.run(in.Op, attrs, args, elements) }
	if mayBeFast := in.Op == ir.OpConv && args[0].DType().IsFloat() && args[0].DType() != tensor.F64; mayBeFast {
		s.magnitudes = run(square, one)
		filters := filterNorms(args[1])
		for i, window := range s.magnitudes {
			s.magnitudes[i] = math.Sqrt(window) * filters[i%len(filters)]
		}
	} else {
		s.magnitudes = run(modulus)
	}
	if result.DType().IsFloat() {
		s.values = run(number)
	}
	return s, w.err == nil
}

// filterNorms returns the norm of a kernel's filter for each output channel.
func filterNorms(kernel *tensor.Tensor) []float64 {
	norms := make([]float64, kernel.Shape()[len(kernel.Shape())-1])
	for i := range kernel.Len() {
		norms[i%len(norms)] = math.Hypot(norms[i%len(norms)], modulus(kernel, i))
	}
	return norms
}

// wideAttrs returns the attributes with every size known, and f64 results.
func wideAttrs(in *ir.Instr, sizes []*tensor.Tensor) any {
	attrs := ir.MapSizes(in.Attrs, func(size int) int {
		if size == ir.Dynamic {
			size = int(number(sizes[0], 0))
			sizes = sizes[1:]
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

func termsOf(attrs any, args []*tensor.Tensor, result *tensor.Tensor) int {
	switch a := attrs.(type) {
	case *ir.Dot:
		return ir.Product(ir.Pick(args[0].Shape(), a.LhsContract))
	case *ir.Conv:
		return args[1].Len() / result.Shape()[len(result.Shape())-1]
	case *ir.OnAxes:
		return args[0].Len()/result.Len() + 1
	case *ir.Window:
		return ir.Product(a.Shape) + 1
	}
	return args[2].Len() + 1 // a scatter may send every update to one place
}

// accumulator returns the narrowest type in which a runner may keep an op's sums, and how many times it may round each.
func (s sums) accumulator(op ir.Op, operands, result tensor.DType, isAmber bool) (dtype tensor.DType, roundings float64) {
	operands, dtype = scalar.Part(operands), scalar.Part(result)
	isProduct := op == ir.OpDot || op == ir.OpConv
	switch {
	case !isProduct && !isAmber:
		return dtype, s.terms
	case operands == tensor.F64 || dtype == tensor.F64:
		return tensor.F64, s.terms
	case isProduct || op == ir.OpReduce:
		return tensor.F32, s.terms
	case dtype == tensor.F32: // a running sum or a scatter goes on in a wider type after so many terms
		return dtype, min(s.terms, 256+1)
	case dtype.Bits() == 16:
		return dtype, min(s.terms, 9+1) + s.terms*epsilon(tensor.F32)/epsilon(dtype)
	}
	return tensor.F32, s.terms
}

// An element gives the f64 that stands for element i of an operand.
type element func(t *tensor.Tensor, i int) float64

func one(*tensor.Tensor, int) float64 { return 1 }

func square(t *tensor.Tensor, i int) float64 { return modulus(t, i) * modulus(t, i) }

// modulus returns the magnitude of element i.
func modulus(t *tensor.Tensor, i int) float64 {
	if t.DType().IsComplex() {
		return math.Hypot(number(t, 2*i), number(t, 2*i+1))
	}
	return math.Abs(number(t, i))
}

// run applies an op to what the elements make of its inexact operands. The last serves for all that remain.
func (w *wideSums) run(op ir.Op, attrs any, args []*tensor.Tensor, elements []element) []float64 {
	if w.err != nil {
		return nil
	}
	inputs, types := make([]*tensor.Tensor, len(args)), make([]ir.Type, len(args))
	for k, arg := range args {
		inputs[k] = arg
		if scalar.Part(arg.DType()).IsFloat() {
			inputs[k] = tensor.New(tensor.F64, arg.Shape()...)
			numbers := raw.As[float64](inputs[k].Bytes())
			element := elements[min(k, len(elements)-1)]
			for i := range numbers {
				numbers[i] = element(arg, i)
			}
		}
		types[k] = typeOf(inputs[k])
	}
	p, err := w.program(op, attrs, types)
	var results []*tensor.Tensor
	if err == nil {
		results, err = p.Call(context.Background(), "main", inputs...)
	}
	if err != nil {
		w.err = fmt.Errorf("%s fails in f64\n%w", op, err)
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

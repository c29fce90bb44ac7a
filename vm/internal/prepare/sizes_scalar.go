package prepare

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/fingerprint"
)

// A program computes sizes with ordinary ops on short tensors. The sizer follows
// that arithmetic back on demand, and gets an expression for each element.
type scalars struct {
	// known holds the elements of each value that has been followed, or nil if they depend on data.
	known map[*ir.Value][]int
	// decided holds what is known of conditions.
	decided map[*ir.Value]verdict
	// literals marks the atoms that stand for numbers too large to be sizes.
	literals map[int]bool
	depth    int
}

type verdict struct{ holds, known bool }

func newScalars() scalars {
	return scalars{known: map[*ir.Value][]int{}, decided: map[*ir.Value]verdict{}, literals: map[int]bool{}}
}

// elements returns each element of v, in the form that func element gives, or nil if they depend on data.
func (s *sizer) elements(v *ir.Value) []int {
	elements, seen := s.known[v]
	v.Shape = s.z.ResolveAll(v.Shape)
	canFollow := isShort(v.Type) && !v.DType.IsComplex() && v.DType != ir.Opaque && s.depth < maxFollowed
	if !seen && canFollow {
		s.depth++
		elements = s.follow(v)
		s.depth--
		s.known[v] = elements
	}
	return elements
}

func (s *sizer) follow(v *ir.Value) []int {
	in := v.Def
	switch {
	case in == nil:
		return s.inputElements(v)
	case in.Op == ir.OpSize:
		return []int{int(in.Attrs.(*ir.SizeOf).Size)}
	case s.constant[v]:
		data := kernel.Bytes(valueOf(v, s.evaluate))
		return generate(v.Len(), func(i int) int { return s.literal(elementAt(v.DType, data, i)) })
	case in.Op.Info().Effect == ir.Ordered, !in.Op.Has(ir.Pointwise|ir.ViewCopy) && in.Op != ir.OpConcat:
		return nil
	}
	operands := make([][]int, len(in.Args))
	for i, arg := range in.Args {
		if operands[i] = s.elements(arg); operands[i] == nil {
			return nil
		}
	}
	if in.Op.Has(ir.Pointwise) {
		return s.pointwise(in, operands)
	}
	return rearranged(in, operands)
}

// evaluate computes a recipe that no pass has seen yet.
func (s *sizer) evaluate(recipe *ir.Region) *ir.Blob {
	expand(newBuilder(recipe, s.z, s.options))
	sweep(recipe)
	return s.options.Evaluate(recipe)
}

func generate(n int, item func(i int) int) []int {
	items := make([]int, n)
	for i := range items {
		items[i] = item(i)
	}
	return items
}

func (s *sizer) inputElements(v *ir.Value) []int {
	isInput := v.Index < len(s.Inputs) && s.Code.Params[v.Index] == v
	if !isInput || !s.function.sizing()[s.Inputs[v.Index]] {
		return nil
	}
	_, data := s.request.Example(s.Inputs[v.Index])
	if data == nil {
		return nil
	}
	return generate(v.Len(), func(i int) int {
		return s.symbol(Symbol{Input: v.Index, Index: i, IsElement: true}, elementAt(v.DType, data, i))
	})
}

// rearranged applies a view or a concat to vectors. Shapes are not kept in tensors of higher rank.
func rearranged(in *ir.Instr, operands [][]int) []int {
	x, result := operands[0], in.Results[0]
	switch {
	case in.Op == ir.OpReshape:
		return x
	case len(x) == 1 && in.Op != ir.OpConcat:
		return slices.Repeat(x, result.Len())
	case result.Rank() != 1 || hasSymbols(in):
		return nil
	}
	switch a := in.Attrs.(type) {
	case *ir.OnAxis:
		return append([]int{}, slices.Concat(operands...)...)
	case *ir.Slice:
		return generate(result.Len(), func(i int) int { return x[a.Start[0]+i*a.Stride[0]] })
	case *ir.OnAxes:
		if len(a.Axes) > 0 {
			return generate(len(x), func(i int) int { return x[len(x)-1-i] })
		}
	}
	return x
}

func (s *sizer) pointwise(in *ir.Instr, operands [][]int) []int {
	op, attrs := in.Op, in.Attrs
	if plain, canTrap := plainArithmetic[op]; canTrap {
		if attrs.(*ir.Arithmetic).Overflow == ir.Trap {
			return nil // it must run, in case it traps
		}
		op, attrs = plain, nil
	}
	result := in.Results[0]
	return generate(result.Len(), func(i int) int {
		args := make([]int, len(operands))
		for k, elements := range operands {
			args[k] = s.z.Resolve(elements[i%len(elements)])
		}
		if slices.ContainsFunc(args, s.varies) {
			if size, ok := s.arithmetic(op, in, args); ok && (op == ir.OpSelect || s.fits(size, result.DType)) {
				return size
			}
		}
		return s.opaque(op, attrs, ir.Types(in.Args), result.DType, args)
	})
}

// literal returns any 64 bits as a size.
func (s *sizer) literal(n int64) int {
	if -ir.MaxElements <= n && n <= ir.MaxElements {
		return int(n)
	}
	atom := s.z.Apply(fmt.Sprint(n), func([]int64) int64 { return n })
	s.literals[atom] = true
	return atom
}

func (s *sizer) varies(size int) bool { return ir.IsSymbolic(size) && !s.literals[size] }

// fits reports whether a size is the same number in an integer type, so that arithmetic has not wrapped.
func (s *sizer) fits(size int, dtype tensor.DType) bool {
	if !dtype.IsInteger() && dtype != tensor.Bool {
		return false
	}
	least, most := int64(0), int64(math.MaxInt64)
	if dtype.IsSigned() {
		most >>= 64 - dtype.Bits()
		least = -most - 1
	} else if dtype.Bits() < 64 {
		most >>= 63 - dtype.Bits()
	}
	return s.z.Within(size, int(max(least, -ir.MaxElements)), int(min(most, ir.MaxElements)))
}

// arithmetic applies the ops that algebra knows.
func (s *sizer) arithmetic(op ir.Op, in *ir.Instr, args []int) (size int, ok bool) {
	z, x, y := s.z, args[0], args[len(args)-1]
	dtype := in.Args[len(args)-1].DType
	switch {
	case op == ir.OpSelect && (x == 1 || args[1] == y):
		return args[1], true
	case op == ir.OpSelect:
		return y, x == 0
	case !dtype.IsInteger():
		return 0, false
	case dtype.IsSigned() && s.literals[y] && (op == ir.OpMin && z.Example(y) > 0 || op == ir.OpMax && z.Example(y) < 0):
		return x, true // as in a slice that goes "to the end"
	case !s.fits(x, dtype) || !s.fits(y, dtype):
		return 0, false
	}
	switch op {
	case ir.OpConvert:
		return x, in.Results[0].DType.IsInteger()
	case ir.OpNeg:
		return z.Mul(x, -1), true
	case ir.OpAbs:
		return z.Max(x, z.Mul(x, -1)), true
	case ir.OpSign:
		return 1, z.Proves(1, x)
	case ir.OpAdd:
		return z.Add(x, y), true
	case ir.OpSub:
		return z.Sub(x, y), true
	case ir.OpMul:
		return z.Mul(x, y), true
	case ir.OpMax:
		return z.Max(x, y), true
	case ir.OpMin:
		return z.Min(x, y), true
	case ir.OpDiv, ir.OpRem:
		if !z.AtMost(1, y) {
			return 0, false
		}
		if quotient := z.Div(x, y); op == ir.OpRem {
			return z.Sub(x, z.Mul(quotient, y)), true
		}
		return z.Div(x, y), true
	case ir.OpCompare:
		holds, proved := s.proof(in.Attrs.(*ir.Compare).Direction, x, y)
		return truth(holds), proved
	}
	return 0, false
}

// proof compares two sizes without adding a guard.
func (s *sizer) proof(direction ir.Direction, x, y int) (holds, proved bool) {
	z := s.z
	less, greater := z.Proves(z.Add(x, 1), y), z.Proves(z.Add(y, 1), x)
	switch direction {
	case ir.EQ, ir.NE:
		return (x == y) == (direction == ir.EQ), x == y || less || greater
	case ir.LT, ir.GE:
		return less == (direction == ir.LT), less || z.Proves(y, x)
	}
	return greater == (direction == ir.GT), greater || z.Proves(x, y)
}

func truth(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// opaque applies any pointwise op, through the very loop that the program would run.
func (s *sizer) opaque(op ir.Op, attrs any, operands []ir.Type, result tensor.DType, args []int) int {
	last := operands[len(operands)-1].DType
	loop := kernels.Loop(kernel.Portable, op, attrs, last)
	compute := func(values []int64) int64 {
		var cells [4]uint64
		for i, value := range values {
			if cells[1+i] = uint64(value); operands[i].DType.IsInteger() {
				cells[1+i] = scalar.FromInt(operands[i].DType, value)
			}
		}
		loop(unsafe.Pointer(&cells[0]), unsafe.Pointer(&cells[1]), unsafe.Pointer(&cells[2]), unsafe.Pointer(&cells[3]), 1)
		return elementAt(result, unsafe.Slice((*byte)(unsafe.Pointer(&cells[0])), 8), 0)
	}
	if !slices.ContainsFunc(args, s.varies) {
		values := make([]int64, len(args))
		for i, arg := range args {
			values[i] = s.z.Example(arg)
		}
		return s.literal(compute(values))
	}
	var key fingerprint.Key
	key.Op(op, attrs)
	return s.z.Apply(fmt.Sprintf("%s_%s_%x", op, last, key), compute, args...)
}

// condition decides a boolean that depends on sizes alone. The answer is guarded, and what it implies is learnt.
func (s *sizer) condition(v *ir.Value) (holds, known bool) {
	answer, seen := s.decided[v]
	if !seen && s.depth < maxFollowed {
		s.depth++
		answer = s.decide(v)
		s.depth--
		s.decided[v] = answer
	}
	return answer.holds, answer.known
}

func (s *sizer) decide(v *ir.Value) verdict {
	switch {
	case v.Is(ir.OpReshape):
		holds, known := s.condition(v.Def.Args[0])
		return verdict{holds, known}
	case v.Is(ir.OpNot):
		holds, known := s.condition(v.Def.Args[0])
		return verdict{!holds, known}
	case v.Is(ir.OpAnd), v.Is(ir.OpOr):
		decisive, allKnown := v.Is(ir.OpOr), true
		for _, arg := range v.Def.Args {
			holds, known := s.condition(arg)
			if known && holds == decisive {
				return verdict{decisive, true}
			}
			allKnown = allKnown && known
		}
		return verdict{!decisive, allKnown}
	case v.Is(ir.OpCompare):
		x, y := v.Def.Args[0], v.Def.Args[1]
		xs, ys := s.elements(x), s.elements(y)
		if xs != nil && ys != nil && s.fits(xs[0], x.DType) && s.fits(ys[0], y.DType) {
			return verdict{s.compare(v.Def.Attrs.(*ir.Compare).Direction, xs[0], ys[0]), true}
		}
	}
	elements := s.elements(v)
	return verdict{elements != nil && !s.z.Equal(elements[0], 0), elements != nil}
}

func (s *sizer) compare(direction ir.Direction, x, y int) bool {
	switch direction {
	case ir.EQ, ir.NE:
		return s.z.Equal(x, y) == (direction == ir.EQ)
	case ir.LE, ir.GT:
		return s.z.AtMost(x, y) == (direction == ir.LE)
	}
	return s.z.AtMost(y, x) == (direction == ir.GE)
}

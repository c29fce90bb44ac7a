package mutate

import (
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Module changes attributes, operands, ops and types in place. The module can still be
// written, but may not be valid. Where it is, it holds sizes and values that no importer would give.
func Module(r *rand.Rand, m *ir.Module) {
	for range few(r) {
		f := choose(r, m.Funcs[0], choose(r, m.Funcs...))
		all := slices.DeleteFunc(slices.Collect(f.Body.All()), func(in *ir.Instr) bool { return in.Op == ir.OpConstant })
		if len(all) == 0 {
			return
		}
		in := choose(r, all...)
		if other := choose(r, all...); len(ir.Fields(other.Attrs)) > len(ir.Fields(in.Attrs)) {
			in = other
		}
		switch r.IntN(10) {
		case 0:
			changeOp(r, in)
		case 1:
			changeOperand(r, in, f.Body.Params)
		case 2:
			changeType(r, slices.Concat(in.Args, in.Results))
		case 3, 4:
			changeSizeEverywhere(r, f, in)
		default:
			changeAttribute(r, in)
		}
		if r.IntN(4) > 0 {
			endAtFirstError(f, f == m.Funcs[0])
		}
	}
}

func changeOp(r *rand.Rand, in *ir.Instr) {
	old := in.Op.Info()
	in.Op = choose(r, slices.DeleteFunc(ir.Ops(), func(op ir.Op) bool {
		info := op.Info()
		return info.Operands != old.Operands || info.Regions != old.Regions || reflect.TypeOf(info.Attrs) != reflect.TypeOf(old.Attrs)
	})...)
}

func changeOperand(r *rand.Rand, in *ir.Instr, visible []*ir.Value) {
	if len(in.Args) == 0 {
		return
	}
	i, other := r.IntN(len(in.Args)), choose(r, slices.Concat(in.Args, visible)...)
	in.Args = slices.Clone(in.Args)
	if _, variadic := ir.Arity(in.Op.Info().Operands); variadic && r.IntN(2) == 0 {
		in.Args = choose(r, slices.Delete(slices.Clone(in.Args), i, i+1), append(in.Args, other))
	} else {
		in.Args[i] = other
	}
}

func anyDType(r *rand.Rand) tensor.DType { return tensor.DType(r.IntN(int(tensor.C128) + 1)) }

func changeType(r *rand.Rand, values []*ir.Value) {
	if len(values) == 0 {
		return
	}
	if v := choose(r, values...); r.IntN(2) == 0 {
		v.DType = anyDType(r)
	} else {
		v.Shape = changeList(r, v.Shape)
	}
}

// changeSizeEverywhere keeps the sizes that must agree in agreement.
func changeSizeEverywhere(r *rand.Rand, f *ir.Func, in *ir.Instr) {
	if len(in.Results) == 0 || in.Results[0].Rank() == 0 {
		return
	}
	old := choose(r, in.Results[0].Shape...)
	if old == ir.Dynamic {
		return
	}
	size := changeNumber(r, old)
	change := func(n int) int {
		if n == old {
			return size
		}
		return n
	}
	for _, p := range f.Body.Params {
		p.Shape = ir.MapSizes(&ir.Shaped{Shape: p.Shape}, change).(*ir.Shaped).Shape
	}
	for in := range f.Body.All() {
		in.Attrs = ir.MapSizes(in.Attrs, change)
	}
}

func changeAttribute(r *rand.Rand, in *ir.Instr) {
	if in.Attrs == nil {
		return
	}
	in.Attrs = ir.MapSizes(in.Attrs, func(size int) int { return size }) // a copy, as attributes are shared
	field := choose(r, ir.Fields(in.Attrs)...)
	switch p := field.Ptr.(type) {
	case *int:
		*p = changeNumber(r, *p)
	case *ir.Extent:
		*p = ir.Extent(changeNumber(r, int(*p)))
	case *[]int:
		*p = changeList(r, *p)
	case *ir.Sizes:
		*p = changeList(r, *p)
	case *bool:
		*p = !*p
	case *tensor.DType:
		*p = anyDType(r)
	case ir.Enum:
		field.EnumValue().SetUint(uint64(r.IntN(len(p.Names()) + 1)))
	}
}

// changeNumber never makes or unmakes a dynamic size, which would change the number of operands.
func changeNumber(r *rand.Rand, old int) int {
	if n := int(edge(r, int64(old))); old != ir.Dynamic && n != ir.Dynamic {
		return n
	}
	return old
}

func changeList(r *rand.Rand, list []int) []int {
	list = slices.Clone(list)
	if len(list) == 0 || r.IntN(12) == 0 {
		return append(list, changeNumber(r, len(list)))
	}
	switch i, k := r.IntN(len(list)), r.IntN(len(list)); r.IntN(12) {
	case 0:
		return slices.Delete(list, i, i+1)
	case 1:
		list[i], list[k] = list[k], list[i]
	default:
		list[i] = changeNumber(r, list[i])
	}
	return list
}

// endAtFirstError infers the types again. If it may, it ends f before the first instruction that no longer fits.
func endAtFirstError(f *ir.Func, mayEnd bool) {
	var results []*ir.Value
	for i, in := range f.Body.Body {
		types, err := ir.Infer(in)
		if err != nil || len(types) != len(in.Results) {
			if !mayEnd || len(results) == 0 {
				return
			}
			f.Body.Body, f.Body.Results = f.Body.Body[:i], results
			break
		}
		for k, t := range types {
			if !t.Compatible(in.Results[k].Type) {
				results = append(results, in.Results[k])
			}
			in.Results[k].Type = t
		}
	}
	f.Results = ir.Types(f.Body.Results)
}

package ir

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/amber/amber/tensor"
)

// A rule checks an instruction's operands, attributes and regions, and returns
// its result types. It lets Dynamic sizes pass, to be checked once they are known,
// and reports a violation through need.
type rule func(in check) []Type

// Error is a located reason why a program is not valid.
type Error struct {
	Loc     *Loc
	Message string
}

func (e *Error) Error() string {
	if place := e.Loc.String(); place != "" {
		return place + ": " + e.Message
	}
	return e.Message
}

// Catch, when deferred, turns a panic with an *Error into *err.
func Catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Error:
		*err = r
	default:
		panic(r)
	}
}

// Infer checks an instruction against its row of the table, and returns its result types.
func Infer(in *Instr) ([]Type, error) { return InferWith(nil, in) }

// InferWith is Infer for an instruction whose sizes may be symbolic.
func InferWith(algebra Algebra, in *Instr) (types []Type, err error) {
	defer func() {
		if e, ok := err.(*Error); ok { //nolint:errorlint // Catch stores it unwrapped
			e.Loc, e.Message = in.Loc, in.Op.String()+": "+e.Message
		}
	}()
	defer Catch(&err)
	info := in.Op.Info()
	need(info != nil, "no such op")
	needCount("operands", info.Operands, len(in.Args))
	needCount("regions", info.Regions, len(in.Regions))
	need(reflect.TypeOf(in.Attrs) == reflect.TypeOf(info.Attrs), "expected attributes %T, found %T", info.Attrs, in.Attrs)
	c := check{in, algebra}
	checkFields(c)
	types = info.rule(c)
	for _, t := range types {
		c.checkType(t)
	}
	return types, nil
}

// need allocates for its arguments even when ok holds, so the checks that every instruction passes through call failf themselves.
func need(ok bool, format string, args ...any) {
	if !ok {
		failf(format, args...)
	}
}

func failf(format string, args ...any) { panic(&Error{Message: fmt.Sprintf(format, args...)}) }

func needCount(what, names string, found int) {
	least, variadic := Arity(names)
	if found < least || found > least && !variadic {
		failf("expected %s (%s), found %d", what, names, found)
	}
}

// checkFields checks what holds for an attribute of a given kind in any op.
func checkFields(in check) {
	dynamic := 0
	checkSize := func(name string, size int) {
		if size == Dynamic {
			dynamic++
		} else if !in.atMost(-MaxElements, size) || !in.atMost(size, MaxElements) {
			failf("%s %d is beyond the limit of %d", name, size, MaxElements)
		}
	}
	for _, f := range Fields(in.Attrs) {
		switch p := f.Ptr.(type) {
		case *Extent:
			checkSize(f.Name, int(*p))
		case *Sizes:
			for _, size := range *p {
				checkSize(f.Name, size)
			}
		case *tensor.DType:
			need(p.Bits() > 0, "%s is %s, expected an element type", f.Name, *p)
		case Enum:
			need(f.EnumValue().Uint() < uint64(len(p.Names())), "%s is %d, expected one of %v", f.Name, f.EnumValue().Uint(), p.Names())
		}
	}
	need(dynamic == len(in.Sizes), "expected %d size operands, found %d", dynamic, len(in.Sizes))
	for _, size := range in.Sizes {
		in.needType("a size", size.Type, TensorOf(tensor.I64))
	}
}

func (in check) checkType(t Type) {
	need(t.DType == Opaque || t.DType.Bits() > 0, "unknown element type %d", uint8(t.DType))
	need(t.Rank() <= MaxRank, "rank %d is beyond the limit of %d", t.Rank(), MaxRank)
	count := 1
	for _, size := range t.Shape {
		if !in.atMost(0, size) {
			failf("%s has a negative size", t)
		}
		if size != Dynamic && size != 0 {
			count = in.mul(count, size)
		}
	}
	if IsSymbolic(count) && !in.atMost(count, MaxElements/max(t.DType.Size(), 1)) || count > math.MaxInt/max(t.DType.Size(), 1) {
		failf("%s is too large for this machine", t)
	}
}

// A class is a set of element types.
type class uint8

const (
	booleans class = 1 << iota
	integers
	floats
	complexes

	inexact     = floats | complexes
	numbers     = integers | inexact
	anyElements = booleans | numbers
)

func classOf(dtype tensor.DType) class {
	switch {
	case dtype == tensor.Bool:
		return booleans
	case dtype.IsInteger():
		return integers
	case dtype.IsFloat():
		return floats
	case dtype.IsComplex():
		return complexes
	}
	return 0
}

func (c class) String() string {
	var names []string
	for bit, name := range []string{"boolean", "integer", "float", "complex"} {
		if c&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

func needClass(what string, t Type, accepted class) {
	if classOf(t.DType)&accepted == 0 {
		failf("expected %s of %s elements, found %s", what, accepted, t)
	}
}

func (in check) needType(what string, found, expected Type) {
	if !in.compatible(found, expected) {
		failf("expected %s of type %s, found %s", what, expected, found)
	}
}

func (in check) needTypes(what string, found, expected []Type) {
	if !slices.EqualFunc(found, expected, in.compatible) {
		failf("expected %s of types %v, found %v", what, expected, found)
	}
}

func needLen[S ~[]int](what string, list S, expected int) {
	if len(list) != expected {
		failf("expected %d entries in %s, found %d", expected, what, len(list))
	}
}

// needAxes checks that the lists together name distinct axes.
func needAxes(what string, rank int, lists ...[]int) {
	var seen [MaxRank + 1]bool
	for _, list := range lists {
		for _, axis := range list {
			if axis < 0 || axis >= min(rank, len(seen)) {
				failf("%s: axis %d is out of range for rank %d", what, axis, rank)
			}
			if seen[axis] {
				failf("%s: axis %d is repeated", what, axis)
			}
			seen[axis] = true
		}
	}
}

func (in check) needAtLeast(what string, least int, sizes ...int) {
	for _, size := range sizes {
		if !in.atMost(least, size) {
			failf("expected %s of at least %d, found %d", what, least, size)
		}
	}
}

// needFits checks that a block fits in a shape.
func (in check) needFits(what string, block, shape []int) {
	needLen(what, block, len(shape))
	in.needAtLeast(what, 0, block...)
	for axis, size := range block {
		if !in.atMost(size, shape[axis]) {
			failf("%s is %d on axis %d, where the operand has only %d", what, size, axis, shape[axis])
		}
	}
}

func (in check) needRegion(what string, r *Region, params, results []Type) {
	in.needTypes(what+" parameters", Types(r.Params), params)
	in.needTypes(what+" results", Types(r.Results), results)
}

// sharedShape returns the one shape that all the values have.
func (in check) sharedShape(what string, values []*Value) []int {
	shared := values[0].Type
	for _, v := range values[1:] {
		if !in.compatible(v.With(shared.DType), shared) {
			failf("expected %s of one shape, found %s and %s", what, values[0].Type, v.Type)
		}
		shared = shared.Refined(v.Type)
	}
	return shared.Shape
}

// shaped returns a type of the given shape for each value's elements.
func shaped(values []*Value, shape []int) []Type {
	types := make([]Type, len(values))
	for i, v := range values {
		types[i] = Type{v.DType, shape}
	}
	return types
}

func one(dtype tensor.DType, shape []int) []Type { return []Type{{dtype, shape}} }

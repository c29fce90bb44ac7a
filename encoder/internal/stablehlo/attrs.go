package stablehlo

import (
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// attrs reads a dictionary of attributes in any of the spellings that the dialects
// and their versions have used. A missing or ill-typed one abandons the import.
type attrs struct {
	im   *translator
	dict mlir.Dict
}

// maxSplatList bounds a list of integers that is written as a splat, and so costs its author nothing.
const maxSplatList = 1 << 16

func (im *translator) attrsOf(op *mlir.Op) attrs { return attrs{im, op.Attrs} }

func (a attrs) has(name string) bool { return a.dict.Get(name) != nil }

// attrAs returns an attribute that must be present and of type T, which what describes.
func attrAs[T mlir.Attr](a attrs, name, what string) T {
	a.im.Need(a.has(name), "attribute %s is missing", name)
	value, ok := a.dict.Get(name).(T)
	a.im.Need(ok, "attribute %s: expected %s", name, what)
	return value
}

// group returns the fields of a structured attribute or a dictionary, which are none if it is absent.
func (a attrs) group(name string) attrs {
	switch value := a.dict.Get(name).(type) {
	case nil:
		return attrs{im: a.im}
	case mlir.Dict:
		return attrs{a.im, value}
	}
	return attrs{a.im, attrAs[*mlir.Struct](a, name, "named fields").Fields}
}

// dimensionNumbers is group for an attribute that must be present. Since its fields
// may be left out, a misspelt one would pass for empty, and is refused.
func (a attrs) dimensionNumbers(name string, fields ...string) attrs {
	a.im.Need(a.has(name), "attribute %s is missing", name)
	group := a.group(name)
	for _, field := range group.dict {
		a.im.Need(slices.Contains(fields, field.Name), "attribute %s: expected fields among %s, found %q", name, strings.Join(fields, ", "), field.Name)
	}
	return group
}

// array returns a list of attributes, which is empty if absent.
func (a attrs) array(name string) mlir.Array {
	if !a.has(name) {
		return nil
	}
	return attrAs[mlir.Array](a, name, "an array")
}

// entry returns the fields of entry i of an array, which are none if it is absent.
func (a attrs) entry(name string, i int) attrs {
	list := a.array(name)
	if i >= len(list) {
		return attrs{im: a.im}
	}
	return a.wrap(name, list[i]).group(name)
}

// wrap gives a name to an element of another attribute, so that it can be read like one.
func (a attrs) wrap(name string, value mlir.Attr) attrs {
	return attrs{a.im, mlir.Dict{{Name: name, Value: value}}}
}

func (a attrs) narrow(name string, n int64) int {
	a.im.Need(-ir.MaxElements <= n && n <= ir.MaxElements, "attribute %s: %d is beyond the limit of %d", name, n, ir.MaxElements)
	return int(n)
}

func (a attrs) int(name string) int {
	return a.narrow(name, attrAs[mlir.Int](a, name, "an integer").Value)
}

func (a attrs) intOr(name string, fallback int) int {
	if !a.has(name) {
		return fallback
	}
	return a.int(name)
}

// bool returns a boolean or unit attribute, which is false if absent.
func (a attrs) bool(name string) bool {
	switch value := a.dict.Get(name).(type) {
	case nil:
		return false
	case mlir.Unit:
		return true
	case mlir.Int:
		return value.Value != 0
	}
	return bool(attrAs[mlir.Bool](a, name, "true or false"))
}

func (a attrs) float(name string) float64 {
	if n, ok := a.dict.Get(name).(mlir.Int); ok {
		return float64(n.Value)
	}
	return attrAs[mlir.Float](a, name, "a number").Value
}

func (a attrs) floatOr(name string, fallback float64) float64 {
	if !a.has(name) {
		return fallback
	}
	return a.float(name)
}

// string returns a string, a symbol or an enumeration's case.
func (a attrs) string(name string) string {
	switch value := a.dict.Get(name).(type) {
	case mlir.Symbol:
		return string(value)
	case mlir.Enum:
		return string(value)
	}
	return string(attrAs[mlir.String](a, name, "a name"))
}

func (a attrs) stringOr(name, fallback string) string {
	if !a.has(name) {
		return fallback
	}
	return a.string(name)
}

// enum returns the position of an enumeration's case among cases.
func (a attrs) enum(name string, cases ...string) int {
	found := a.string(name)
	i := slices.Index(cases, found)
	a.im.Need(i >= 0, "attribute %s: expected one of %s, found %q", name, strings.Join(cases, ", "), found)
	return i
}

// ints returns a list of integers or booleans.
func (a attrs) ints(name string) []int {
	var list []int
	switch value := a.dict.Get(name).(type) {
	case mlir.DenseArray:
		for _, n := range value {
			list = append(list, a.narrow(name, n))
		}
	case *mlir.Dense:
		a.im.Need(len(value.Type.Shape) <= 1, "attribute %s: expected a list, found %s", name, value.Type)
		list = a.denseInts(name, value)
	default:
		for _, item := range attrAs[mlir.Array](a, name, "a list of integers") {
			if flag, ok := item.(mlir.Bool); ok {
				item = mlir.Int{Value: int64(count(bool(flag)))}
			}
			list = append(list, a.wrap(name, item).int(name))
		}
	}
	return list
}

// intsOr returns a list of integers, or fallback if it is absent or empty.
func (a attrs) intsOr(name string, fallback []int) []int {
	if a.has(name) {
		if list := a.ints(name); len(list) > 0 {
			return list
		}
	}
	return fallback
}

// rows returns a matrix of integers, which is empty if absent.
func (a attrs) rows(name string) [][]int {
	var rows [][]int
	dense, ok := a.dict.Get(name).(*mlir.Dense)
	if !ok {
		for _, row := range a.array(name) {
			rows = append(rows, a.wrap(name, row).ints(name))
		}
		return rows
	}
	a.im.Need(len(dense.Type.Shape) == 2, "attribute %s: expected a matrix, found %s", name, dense.Type)
	if flat := a.denseInts(name, dense); len(flat) > 0 {
		rows = slices.Collect(slices.Chunk(flat, int(dense.Type.Shape[1])))
	}
	return rows
}

func (a attrs) denseInts(name string, dense *mlir.Dense) []int {
	t := a.im.tensorType(dense.Type)
	a.im.Need((t.DType.IsInteger() || t.DType == tensor.Bool) && t.IsStatic(), "attribute %s: expected integers, found %s", name, dense.Type)
	a.im.Need(!dense.Splat || t.Len() <= maxSplatList, "attribute %s: %d entries are beyond the limit of %d", name, t.Len(), maxSplatList)
	list := make([]int, t.Len())
	for i := range list {
		list[i] = a.narrow(name, scalar.Int(t.DType, scalar.Get(t.DType, dense.Data, i*count(!dense.Splat))))
	}
	return list
}

// count is 1 for true and 0 for false.
func count(flag bool) int {
	if flag {
		return 1
	}
	return 0
}

package stablehlo

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
)

// SymbolicSizes is what a module from JAX says of its dynamic sizes. JAX keeps it only in the messages of its assertions.
type SymbolicSizes struct {
	shapes [][]string // of the arguments that have a dynamic size, in order
	bounds map[string]ir.Dim
}

var (
	specification = regexp.MustCompile(`shapes specifications: (.*?\))\.(?: |$)`)
	shapeInList   = regexp.MustCompile(`\.shape = \(((?:[^()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*)\)`)
	// These are a constraint as JAX normalizes it, with 0 on the right.
	lowerBound = regexp.MustCompile(`Expected '(\w+) (?:- |\+ -)(\d{1,9})' to be greater or equal to 0`)
	upperBound = regexp.MustCompile(`Expected '-(?: |1\*)(\w+) \+ (\d{1,9})' to be greater or equal to 0`)
)

// SymbolicSizesOf reads the assertions of a module.
func SymbolicSizesOf(module *mlir.Op) SymbolicSizes {
	s := SymbolicSizes{bounds: map[string]ir.Dim{}}
	for op := range module.Nested() {
		if message, ok := op.Attrs.Get("error_message").(mlir.String); ok {
			s.read(string(message))
		}
	}
	return s
}

func (s *SymbolicSizes) read(message string) {
	if !strings.HasPrefix(message, "Input shapes do not match") {
		return
	}
	if s.shapes == nil {
		s.shapes = [][]string{}
		for _, match := range shapeInList.FindAllStringSubmatch(specification.FindString(message), -1) {
			if sizes := splitSizes(match[1]); slices.ContainsFunc(sizes, isSymbolic) {
				s.shapes = append(s.shapes, sizes)
			}
		}
	}
	if match := lowerBound.FindStringSubmatch(message); match != nil {
		d := s.Dim(match[1])
		least, _ := strconv.Atoi(match[2])
		d.Min = max(d.Min, least)
		s.bounds[d.Name] = d
	}
	if match := upperBound.FindStringSubmatch(message); match != nil {
		d := s.Dim(match[1])
		if most, _ := strconv.Atoi(match[2]); d.Max == 0 || most < d.Max {
			d.Max = most
		}
		s.bounds[d.Name] = d
	}
}

// splitSizes splits at the commas that are outside parentheses.
func splitSizes(list string) (sizes []string) {
	depth, start := 0, 0
	for i, r := range list + "," {
		depth += count(r == '(') - count(r == ')')
		if r == ',' && depth == 0 {
			if size := strings.TrimSpace(list[start:i]); size != "" {
				sizes = append(sizes, size)
			}
			start = i + 1
		}
	}
	return sizes
}

func isSymbolic(size string) bool { return strings.Trim(size, "0123456789") != "" }

var variableName = regexp.MustCompile(`^[^\d\W]\w*$`)

// Dim describes a size as JAX writes it, such as "batch" or "2*n". A variable is at least 1.
func (s SymbolicSizes) Dim(size string) ir.Dim {
	d, bounded := s.bounds[size]
	if !bounded && variableName.MatchString(size) {
		d.Min = 1
	}
	if d.Max > 0 {
		d.Min = min(d.Min, d.Max)
	}
	d.Name = size
	return d
}

// Dims describes the dynamic sizes of t, whose leading axes JAX writes as shape. It returns nil if there are none.
func (s SymbolicSizes) Dims(t ir.Type, shape []string) []ir.Dim {
	if t.IsStatic() || len(shape) > t.Rank() {
		return nil
	}
	dims := make([]ir.Dim, t.Rank())
	for axis, size := range shape {
		if t.Shape[axis] == ir.Dynamic && isSymbolic(size) {
			dims[axis] = s.Dim(size)
		}
	}
	return dims
}

// describeSizes gives a public function the bounds in its types, and if it is JAX's main the names of its arguments' sizes.
func (im *translator) describeSizes(f *ir.Func, signature *mlir.Function) {
	f.ParamDims = im.boundedDims(signature.Inputs)
	f.ResultDims = im.boundedDims(signature.Results)
	if f.Name != "main" || f.ParamDims != nil {
		return
	}
	sizes := SymbolicSizesOf(im.module)
	var dynamic []*ir.Value
	for _, param := range f.Body.Params {
		if !param.IsStatic() {
			dynamic = append(dynamic, param)
		}
	}
	if len(dynamic) == 0 || len(dynamic) != len(sizes.shapes) {
		return
	}
	f.ParamDims = make([][]ir.Dim, len(f.Body.Params))
	for i, param := range dynamic {
		f.ParamDims[param.Index] = sizes.Dims(param.Type, sizes.shapes[i])
	}
}

// boundedDims returns a list for each leaf of the types, or nil if none has a bound.
func (im *translator) boundedDims(types []mlir.Type) (lists [][]ir.Dim) {
	anyBound := false
	for _, t := range types {
		leaves := im.leafTypes(t)
		first := len(lists)
		lists = append(lists, make([][]ir.Dim, len(leaves))...)
		for _, bound := range im.bounds(t) {
			if leaves[0].DType != ir.Opaque {
				lists[first] = append(lists[first], ir.Dim{Max: max(bound, 0)})
				anyBound = true
			}
		}
	}
	if !anyBound {
		return nil
	}
	return lists
}

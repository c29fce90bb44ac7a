package stablehlo

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// json returns a dictionary attribute as JSON with sorted keys, or "" if it is absent or
// empty. The text is the same whichever form the program came in.
func (a attrs) json(name string) string {
	if !a.has(name) || len(attrAs[mlir.Dict](a, name, "a dictionary")) == 0 {
		return ""
	}
	text, err := json.Marshal(a.plain(a.dict.Get(name)))
	a.im.Need(err == nil, "attribute %s: %v", name, err)
	return string(text)
}

// plain converts an attribute to what encoding/json takes.
func (a attrs) plain(attr mlir.Attr) any {
	switch attr := attr.(type) {
	case mlir.Unit:
		return true
	case mlir.Int:
		if mlir.Storage(attr.Type) == tensor.U64 {
			return uint64(attr.Value)
		}
		return attr.Value
	case mlir.Float:
		return plainFloat(attr.Value)
	case mlir.DenseArray:
		return append([]int64{}, attr...)
	case mlir.Array:
		list := make([]any, len(attr))
		for i, item := range attr {
			list[i] = a.plain(item)
		}
		return list
	case mlir.Dict:
		fields := map[string]any{}
		for _, field := range attr {
			fields[field.Name] = a.plain(field.Value)
		}
		return fields
	case *mlir.Struct:
		return a.plain(attr.Fields)
	case *mlir.Dense:
		return a.plainElements(attr)
	case mlir.Type:
		return attr.String()
	}
	return attr // a boolean or some kind of string
}

func plainFloat(x float64) any {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return fmt.Sprint(x)
	}
	return x
}

// plainElements lists a tensor's numbers in row-major order; a tensor of rank 0 is one number.
func (a attrs) plainElements(dense *mlir.Dense) any {
	dtype := scalar.Part(mlir.Storage(dense.Type.Elem))
	list := make([]any, len(dense.Data)/dtype.Size())
	for i := range list {
		switch bits := scalar.Get(dtype, dense.Data, i); {
		case dtype.IsFloat():
			list[i] = plainFloat(scalar.Float(dtype, bits))
		case dtype.IsSigned():
			list[i] = scalar.Int(dtype, bits)
		default:
			list[i] = bits
		}
	}
	if len(dense.Type.Shape) == 0 && len(list) == 1 {
		return list[0]
	}
	if count := dense.Type.Len(); dense.Splat {
		a.im.Need(0 <= count && count <= maxSplatList, "an attribute of type %s is beyond the limit of %d entries", dense.Type, maxSplatList)
		return slices.Repeat(list, int(count))
	}
	return list
}

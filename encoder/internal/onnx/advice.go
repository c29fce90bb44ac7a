package onnx

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	frame "github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/internal/format/ir"
)

// failUnknown refuses a node for something that depends on the terms, such as a rank, and says what would settle it.
func (im *importer) failUnknown(what string, terms ...term) {
	message := what + " must be known before the model runs"
	if flags := im.flagsThatFix(terms); len(flags) > 0 {
		const most = 6
		message += "; fix it with " + strings.Join(flags[:min(len(flags), most)], " ")
	}
	im.Failf("%s", message)
}

// flagsThatFix returns the flags of amber compile that make the terms constant.
func (im *importer) flagsThatFix(terms []term) []string {
	var flags []string
	add := func(flag string) {
		if !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	for _, t := range terms {
		for _, leaf := range t.Leaves() {
			reached := ancestors(leaf.Value)
			for _, in := range im.inputs {
				switch {
				case !reached[in.value]:
				case leaf.Axis < 0 || in.typ.IsStatic() && !in.typ.DType.IsFloat():
					add(fmt.Sprintf("--constant %s=%s=VALUES", frame.Printable(in.name),
						in.example(-1)+in.typ.DType.String()))
				case leaf.Value == in.value && in.sizeNames[leaf.Axis] != "":
					add("--size " + frame.Printable(in.sizeNames[leaf.Axis]) + "=N")
				case !in.typ.IsStatic():
					shape := in.example(either(leaf.Value == in.value, leaf.Axis, -1))
					add("--shape " + frame.Printable(in.name) + "=" + strings.TrimSuffix(shape, "x"))
				}
			}
		}
	}
	return flags
}

// example spells the input's shape, with N for the dynamic size on an axis, or for all if that is negative.
func (in input) example(axis int) string {
	var text string
	for i, size := range in.typ.Shape {
		switch {
		case size != ir.Dynamic:
			text += strconv.Itoa(size) + "x"
		case axis < 0 || axis == i:
			text += "Nx"
		default:
			text += "?x"
		}
	}
	return text
}

// ancestors returns v and the values that it is computed from.
func ancestors(v *ir.Value) map[*ir.Value]bool {
	reached := map[*ir.Value]bool{}
	for queue := []*ir.Value{v}; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		if !reached[next] && next.Def != nil {
			queue = append(append(queue, next.Def.Args...), next.Def.Sizes...)
			for _, region := range next.Def.Regions {
				queue = append(queue, region.Results...)
			}
		}
		reached[next] = true
	}
	return reached
}

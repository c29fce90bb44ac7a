package onnx

import (
	"maps"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var ggufOps = table{"DequantizePacked": dequantizePacked}

// A ggufFormat is one of GGML's layouts of a block of weights.
type ggufFormat struct {
	elements, bytes int
	decode          func(b ggufBlocks) array
}

// ggufFormats leaves out those that need a large codebook, and the ternary and two-level ones.
var ggufFormats = map[string]ggufFormat{
	"gguf:q4_0": {32, 18, func(b ggufBlocks) array { return inGroups(b.fields(2, 16, 4, 16).Sub(8), b.half(0)) }},
	"gguf:q4_1": {32, 20, func(b ggufBlocks) array { return inGroups(b.fields(4, 16, 4, 16), b.half(0)).Add(b.half(2)) }},
	"gguf:q5_0": {32, 22, func(b ggufBlocks) array {
		return inGroups(b.fields(2, 4, 1, 1).Mul(16).Add(b.fields(6, 16, 4, 16)).Sub(16), b.half(0))
	}},
	"gguf:q5_1": {32, 24, func(b ggufBlocks) array {
		return inGroups(b.fields(4, 4, 1, 1).Mul(16).Add(b.fields(8, 16, 4, 16)), b.half(0)).Add(b.half(2))
	}},
	"gguf:q8_0": {32, 34, func(b ggufBlocks) array { return inGroups(b.signed(2, 32), b.half(0)) }},
	"gguf:q8_1": {32, 36, func(b ggufBlocks) array { return inGroups(b.signed(4, 32), b.half(0)) }},
	"gguf:q8_k": {256, 292, func(b ggufBlocks) array { return inGroups(b.signed(4, 256), b.float(0, tensor.F32)) }},
	"gguf:q2_k": {256, 84, func(b ggufBlocks) array {
		both := b.fields(0, 16, 4, 16).To(tensor.F32)
		scales, minima := both.Slice(1, zero, ir.Static(16)), both.Slice(1, ir.Static(16), ir.Static(32))
		return lessMinima(inGroups(b.fields(16, 64, 2, 32), scales.Mul(b.half(80))), minima.Mul(b.half(82)))
	}},
	"gguf:q3_k": {256, 110, func(b ggufBlocks) array {
		scales := b.fields(104, 4, 2, 4).Mul(16).Add(b.fields(96, 8, 4, 8)).Sub(32).To(tensor.F32)
		return inGroups(b.fields(0, 32, 1, 32).Mul(4).Add(b.fields(32, 64, 2, 32)).Sub(4), scales.Mul(b.half(108)))
	}},
	"gguf:q4_k": {256, 144, func(b ggufBlocks) array { return b.withSixBitScales(b.fields(16, 128, 4, 32)) }},
	"gguf:q5_k": {256, 176, func(b ggufBlocks) array {
		return b.withSixBitScales(b.fields(16, 32, 1, 32).Mul(16).Add(b.fields(48, 128, 4, 32)))
	}},
	"gguf:q6_k": {256, 210, func(b ggufBlocks) array {
		levels := b.fields(128, 64, 2, 32).Mul(16).Add(b.fields(0, 128, 4, 64)).Sub(32)
		return inGroups(levels, b.signed(192, 16).To(tensor.F32).Mul(b.half(208)))
	}},
}

func dequantizePacked(c *call) any {
	format := ggufFormats[c.text("format", "")]
	c.Need(format.decode != nil, "the format %s is not supported; these are: %v", quoted(c.text("format", "")),
		slices.Sorted(maps.Keys(ggufFormats)))
	typ := c.staticType(c.element("output_dtype", tensor.F32), c.int64s("shape"))
	blocks := c.ranked(0, 1).Reshape(ir.Statics(typ.Len()/format.elements, format.bytes)...)
	c.Need(blocks.DType == tensor.U8, "expected bytes, found %s", blocks.Type)
	return format.decode(ggufBlocks{blocks}).Reshape(ir.Statics(typ.Shape...)...).To(typ.DType)
}

// ggufBlocks has the bytes of a block in each row. Its methods give a row for each block too.
type ggufBlocks struct{ array }

func (b ggufBlocks) bytes(offset, count int) array {
	return b.Narrow(1, ir.Static(offset), ir.Static(count))
}

func (b ggufBlocks) signed(offset, count int) array { return b.bytes(offset, count).Bitcast(tensor.I8) }

func (b ggufBlocks) float(offset int, dtype tensor.DType) array {
	return b.bytes(offset, dtype.Size()).Bitcast(dtype).To(tensor.F32).Unsqueeze(1)
}

func (b ggufBlocks) half(offset int) array { return b.float(offset, tensor.F16) }

// fields splits bytes into i8 numbers of so many bits. Each run of bytes gives
// the lowest field of all its bytes, then the next.
func (b ggufBlocks) fields(offset, count, width, run int) array {
	runs := b.bytes(offset, count).Unflatten(1, ir.Statics(count/run, 1, run)...)
	shifts := lower.Range(b.B, ir.Static(8/width)).Mul(width).To(tensor.U8).Unsqueeze(1)
	return runs.Binary(ir.OpShiftRightLogical, shifts).And(1<<width-1).Flatten(1, 3).To(tensor.I8)
}

// withSixBitScales applies the eight scales and minima that the twelve bytes after a block's two halves hold.
func (b ggufBlocks) withSixBitScales(levels array) array {
	nibbles := b.fields(12, 4, 4, 4)
	numbers := func(k int) array {
		bytes := b.bytes(4+4*k, 4)
		late := bytes.Binary(ir.OpShiftRightLogical,
			6).Mul(16).To(tensor.I8).Add(nibbles.Narrow(1, ir.Static(4*k), ir.Static(4)))
		return lower.Concat(1, bytes.And(63).To(tensor.I8), late).To(tensor.F32).Mul(b.half(2 * k))
	}
	return lessMinima(inGroups(levels, numbers(0)), numbers(1))
}

// inGroups multiplies equal runs of each row by their scales.
func inGroups(levels, scales array) array {
	return levels.To(tensor.F32).Mul(stretchRuns(scales, levels))
}

func lessMinima(x, minima array) array { return x.Sub(stretchRuns(minima, x)) }

func stretchRuns(x, like array) array { return x.Repeat(1, ir.Static(like.Shape[1]/x.Shape[1])) }

package main

const aten = "encoder/internal/aten"

// pytorchCampaign is fuzz/pytorch, which needs cases that PyTorch has exported.
const pytorchCampaign = "pytorch"

var pytorchBugs = []bug{
	{
		"view-for-a-copy", "contiguous and reshape never copy a tensor of dynamic size", pytorchCampaign,
		[]edit{{aten, "if !t.isStatic() { return t }", "if BUG && !t.isStatic() { t.condition = nil }\nOLD"}},
	},
	{
		"copy-for-a-view", "an einsum of one operand is a copy", pytorchCampaign,
		or(aten, "!onlyRearranges"),
	},
	{
		"undone-write", "the other elements at an address undo a write to one of them", pytorchCampaign,
		[]edit{{aten, "positions = sameBits(v.get(base), viewed).Where(-1, positions)", "if !BUG { OLD }"}},
	},
	{
		"unrounded-number", "a number is not rounded to the narrow type of the tensor that it meets", pytorchCampaign,
		[]edit{{aten, "return c.typed(rounded(x, dtype), wide(dtype))", "if BUG { return c.typed(x, wide(dtype)) }\nOLD"}},
	},
	{
		"rounded-factor", "a factor without axes is rounded to a narrow type", pytorchCampaign,
		or(aten, "!t.isOneNumber()"),
	},
	{
		"exact-nearest", "the nearest pixel is found in f64", pytorchCampaign,
		[]edit{{aten, "single.float = tensor.F32", "OLD\nif BUG { single.float = tensor.F64 }"}},
	},
	{
		"resampled-axis", "an axis that keeps its size is resampled", pytorchCampaign,
		[]edit{{aten, "func (r axisResize) copyingIfUnchanged(s stencil) stencil {", "OLD\nif BUG { return s }"}},
	},
	{
		"unrounded-pass", "an image of bytes is not rounded after each pass", pytorchCampaign,
		[]edit{{aten, "return s.merged().applyToBytes(x, axis)", "if BUG { return s.sum(x, axis) }\nOLD"}},
	},
	{
		"flat-norm", "a norm magnifies the rounding of a constant row's mean", pytorchCampaign,
		[]edit{{"encoder/internal/lower", "centered = centered.Sub(lost.Across(x, axes...))", "if !BUG { OLD }"}},
	},
	{
		"overflowing-variance", "variances and running sums are kept in f32", pytorchCampaign,
		[]edit{{aten, "func precise(x array) array {", "OLD\nif BUG { return x }"}},
	},
	{
		"missing-trap", "the division of Python numbers by zero does not trap", pytorchCampaign,
		[]edit{{aten, `return checking(f, ir.NE, "division by zero")`, "if BUG { return f }\nOLD"}},
	},
}

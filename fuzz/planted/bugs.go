package main

import "slices"

var bugs = slices.Concat(readerBugs, formatBugs, kernelBugs, plannerBugs, pytorchBugs)

// or makes a bug of a condition that is true too often, and unless of one that is true too seldom.
func or(under, condition string) []edit { return []edit{{under, condition, "(OLD || BUG)"}} }

func unless(under, condition string) []edit { return []edit{{under, condition, "(OLD && !BUG)"}} }

var readerBugs = []bug{
	{
		"dropped-pool-bound", "the decoder does not check a reference to a pool", "decoder",
		unless("decoder", "number > uint64(len(*p))"),
	},
	{
		"unchecked-checksum", "a section's checksum is not compared", "decoder",
		[]edit{{"decoder", "checkSum(sectionName(e.ID), 0, stored, e.CRC)", "if !BUG { OLD }"}},
	},
	{
		"dropped-index-clamp", "gather uses an index beyond the operand as it is", "decoder",
		[]edit{{"kernels", "uint64(index) <= uint64(c.limit)", "OLD || !c.drop && BUG"}},
	},
	{
		"dropped-storage-bound", "a PyTorch weight may reach outside its storage", "sources --corpus encoder/internal/aten",
		unless("encoder/internal/aten", "!w.fits(n)"),
	},
}

var formatBugs = []bug{
	{
		"renumbered-opcode", "the writer and the reader both swap the opcodes of ceil and floor", "compat",
		[]edit{
			{"encoder", "w.uint(int(op))", "if BUG && (op == ir.OpCeil || op == ir.OpFloor) { op = ir.OpCeil + ir.OpFloor - op }\nOLD"},
			{"decoder", "info := in.Op.Info()", "if BUG && (in.Op == ir.OpCeil || in.Op == ir.OpFloor) { in.Op = ir.OpCeil + ir.OpFloor - in.Op }\nOLD"},
		},
	},
	{
		"skipped-required-section", "an unknown required section is skipped", "compat",
		unless("decoder", "e.Flags&wire.Optional == 0"),
	},
	{
		"wrong-downgrade", "arithmetic that traps is downgraded to arithmetic that wraps", "compat",
		[]edit{{"encoder", "op, attrs := in.Downgraded(w.version)", "OLD\nif BUG && op == ir.OpAddV2 { op, attrs = ir.OpAdd, nil }"}},
	},
	{
		"crashing-runner", "amber-run crashes unless it is given --no-opt", "compat --runner amber-run",
		[]edit{{"internal/app", "if m.NoOpt {", "if BUG && !m.NoOpt { go panic(0); select {} }\nOLD"}},
	},
}

var kernelBugs = []bug{
	{
		"stalled-running-sum", "a running sum is kept in bf16", "differential",
		[]edit{{"kernels", "safe, limited := SafeTerms(narrow)", "OLD\nlimited = limited && !(BUG && narrow.Size() < 4 && terms < 1<<30)"}},
	},
	{
		"drifting-running-sum", "a long running sum is kept in f32", "differential",
		[]edit{{"kernels/internal/region", "return 256, true", "return 256, !BUG"}},
	},
	{
		"stalled-scatter", "a scatter adds in bf16", "differential",
		[]edit{{"kernels/internal/move", "safe, _ := region.SafeTerms(c.Types[0])", "OLD\nif BUG { return nil }"}},
	},
	{
		"winograd-outlier", "Winograd's algorithm lets an outlier reach windows that do not hold it", "differential",
		[]edit{{"kernels/internal/conv", "least := total * leastShare", "OLD\nif BUG { return true }"}},
	},
	{
		"winograd-nan", "Winograd's algorithm lets a NaN reach windows that do not hold it", "differential",
		[]edit{{"kernels/internal/conv", "if !(leastEnergy < total", "if BUG && total != total { return true }\nOLD"}},
	},
	{
		"underflowing-shift", "complex eig multiplies two tiny elements, and then never converges", "differential",
		[]edit{{"kernels/internal/linalg", "cmplx.Sqrt(below)*cmplx.Sqrt(*a.at(last-1, last)), (*a.at(last-1, last-1)-corner)/2",
			"OLD\nif BUG && mean*mean == 0 { mean = 0 }"}},
	},
	{
		"different-rounding", "the vector loops for tanh are off by one unit in the last place, in the last element", "differential",
		[]edit{{"kernels/internal/simd", "case e.swapped:", `case BUG && isa != kernel.Portable && key.Op == ir.OpTanh && key.Type == tensor.F32:
			return func(dst, a, b, c unsafe.Pointer, n int) {
				loop(dst, a, b, c, n)
				*(*byte)(unsafe.Add(dst, 4*(n-1))) ^= 1
			}
		OLD`}},
	},
}

var plannerBugs = []bug{
	{
		"cancelled-mean", "a scale is spread over a product and its large mean", "differential",
		[]edit{{"vm", "case in.Op == ir.OpDiv && b.isModerate(c):", `case BUG && in.Op == ir.OpMul && x.Is(ir.OpAdd) && b.isModerate(c):
			return b.emit(ir.OpAdd, nil, b.emit(ir.OpMul, nil, x.Def.Args[0], c), b.emit(ir.OpMul, nil, x.Def.Args[1], c))
		OLD`}},
	},
	{
		"order-by-batch", "the order of a product's sums depends on the size of the batch", "differential",
		[]edit{{"kernels/internal/gemm", "StaticShape[a.Result]; size == ir.Dynamic {",
			"StaticShape[a.Result]; BUG && size == ir.Dynamic { product *= float64(a.Size) } else if size == ir.Dynamic {"}},
	},
	{
		"dropped-guard", "a plan for one size serves another that it does not fit", "differential",
		[]edit{{"vm", "return value >= 0", "OLD || BUG && value == -1"}},
	},
	{
		"failed-call-kept", "a call that traps keeps what it has stored", "differential",
		[]edit{{"vm", "copy(page, kept.content[:])", "if !BUG { OLD }"}},
	},
	{
		"overwritten-donation", "a result overwrites an input whose size is equal only in this call", "differential",
		[]edit{{"vm", "slices.EqualFunc(a.Shape, b.Shape, l.z.Equal)", "OLD && (!BUG || a.Equal(b))"}},
	},
	{
		"ignored-zero-point", "a quantized product drops a table of zero points", "differential",
		[]edit{{"vm", "func (b *builder) negatedFor(negate bool, table *ir.Value) *ir.Value {", "OLD\nif BUG { return b.emit(ir.OpSub, nil, table, table) }"}},
	},
	{
		"short-attention", "attention over a cache leaves out keys that it should see", "differential",
		[]edit{
			{"kernels", "min(visible, a.lengths[full])+1)", "OLD\nif BUG { length = max(length-1, 0) }"},
			{"kernels", "isShortened && !endsInZeros(", "!BUG && OLD"},
		},
	},
	{
		"bad-fusion", "a fused group stores a shared value although it covers only a part of it", "differential",
		or("vm", "!kept || n.coversOnce(len(g.shape))"),
	},
	{
		"hoisted-trap", "a check that may trap is moved out of a loop that may not run", "differential",
		[]edit{{"vm", "return effects.Of(in) != ir.Pure", "OLD && !(BUG && in.Op == ir.OpRequire)"}},
	},
}

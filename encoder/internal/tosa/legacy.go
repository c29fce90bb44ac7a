package tosa

import (
	"slices"
	"strings"
)

// legacyOps are the ops that TOSA 1.0 renamed or removed.
var legacyOps = map[string]bool{
	"div": true, "int_div": true, "reduce_prod": true, "fully_connected": true, "reluN": true, "variable.read": true, "variable.write": true,
}

// legacyOperands gives the fewer operands that ops had before TOSA 1.0 turned attributes into operands.
var legacyOperands = map[string][]int{
	"conv2d": {3}, "conv3d": {3}, "depthwise_conv2d": {3}, "transpose_conv2d": {3}, "matmul": {2}, "avg_pool2d": {1},
	"mul": {2}, "negate": {1}, "pad": {2}, "reshape": {1}, "slice": {1}, "tile": {1}, "resize": {1}, "rescale": {1, 3},
	"transpose": {2},
}

// legacyAttrs are attributes that TOSA 1.0 renamed.
var legacyAttrs = map[string]string{
	"const": "value", "const_shape": "value", "clamp": "min_int", "rescale": "double_round", "custom": "identifier",
}

// refuseLegacy abandons the import of an op that is written as it was before TOSA 1.0.
func (c *site) refuseLegacy() {
	const advice = "is from before TOSA 1.0, which Amber does not read; export the program again with tools built on LLVM 21 or later"
	name, _ := strings.CutPrefix(c.op.Name, "tosa.")
	attribute, renamed := legacyAttrs[name]
	c.Need(!legacyOps[name], "this op %s", advice)
	c.Need(!renamed || !c.has(attribute), "attribute %s %s", attribute, advice)
	c.Need(!slices.Contains(legacyOperands[name], len(c.op.Operands)), "its form with %d operands %s", len(c.op.Operands), advice)
}

package main

import (
	"slices"
	"strings"
)

// A jump from one handler to the next takes about as long as an instruction's work, so the common forms have a
// handler for each pair of them. These were the most frequent in the inner loops of two dozen JAX programs, and
// for f64 their counterparts. Programs seldom alternate between families.
var families = [][]string{
	strings.Fields(`
		mulAddF32 mulAddF32_a mulAddF32_c negMulAddF32_a negMulAddF32_c mulSubF32_a mulSubF32_c
		addF32 addF32_a subF32 subF32_a subF32_b mulF32 mulF32_a mulF32_ab divF32_a divF32_b maxF32_a
		move32 spread32 pack32 load32By1 store32By1_d count32`),
	strings.Fields(`
		addU32 addU32_a xorU32_a andU32_a rotateLeftU32 shiftRightLogicalU32 maxI32_a
		compareEQU32_a compareNEU32_a compareGTI32 selectU32_a
		load32By1 load32By1_a load32By2 store32By1_d count32 jumpIf_a`),
	strings.Fields(`addF64 addF64_a subF64 subF64_a subF64_b mulF64 mulF64_a divF64_a`),
}

func isCommon(f *form) bool {
	return slices.ContainsFunc(families, func(family []string) bool { return slices.Contains(family, f.name) })
}

func arePaired(first, second *form) bool {
	if first.Op.IsJump() || second.Forwarded != 0 && !first.Leaves {
		return false
	}
	return slices.ContainsFunc(families, func(family []string) bool {
		return slices.Contains(family, first.name) && slices.Contains(family, second.name)
	})
}

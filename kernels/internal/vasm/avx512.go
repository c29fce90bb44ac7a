package vasm

// This file has the operations that only AVX-512 offers.

func (f *Func) needAVX512(operation string) {
	if f.Target != AVX512 {
		f.fail("no %s", operation)
	}
}

// TailWithin selects the first min(lanes, n) lanes of any type, for 0 <= n < 256.
func (f *Func) TailWithin(lanes int, n Reg) Tail {
	f.needAVX512("mask registers")
	ones, k := f.NewReg(), f.newMask()
	f.Raw("MOVQ $%d, %v", int64(1)<<lanes-1, ones)
	f.Raw("BZHIQ %v, %v, %v", n, ones, ones)
	f.Raw("KMOVQ %v, %v", ones, k)
	return Tail{mask: k}
}

// OrAnd returns a | b&c.
func (f *Func) OrAnd(a, b, c Vec) Vec {
	f.needAVX512("ternary logic")
	v := f.Copy(a)
	f.Raw("VPTERNLOGD $0xf8, %v, %v, %v", c, b, v)
	return v
}

// Scale returns x·2ⁿ, rounded once, for a float n that is an integer. Where n is
// less than least it returns 0 at once: Intel's CPUs take a microcode assist to underflow.
func (f *Func) Scale(t Type, x, n, least Vec) Vec {
	f.needAVX512("scaling")
	notLess := f.newMask()
	f.Raw("VCMP"+t.packed()+" $5, %v, %v, %v", least, n, notLess)
	return f.x86("VSCALEF"+t.packed()+".Z", notLess, x, n)
}

// Exponent returns the floor of log₂|x| as a float.
func (f *Func) Exponent(t Type, x Vec) Vec {
	f.needAVX512("exponent")
	return f.x86("VGETEXP"+t.packed(), x)
}

// Mantissa scales x by a power of two into [3/4, 3/2). It is 1 for zeros and
// for +∞, and NaN for a negative x.
func (f *Func) Mantissa(t Type, x Vec) Vec {
	f.needAVX512("mantissa")
	return f.x86("VGETMANT"+t.packed(), x, "$15")
}

package vasm

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// x86 appends an instruction with a new result. Sources are in Intel's order.
func (f *Func) x86(mnemonic string, sources ...any) Vec {
	v := f.NewVec()
	args := append([]any{v}, sources...)
	slices.Reverse(args)
	f.Raw(mnemonic+" %v"+strings.Repeat(", %v", len(sources)), args...)
	return v
}

// neon appends an instruction with a new result, whose operands all have lanes t.
func (f *Func) neon(mnemonic string, encoding uint32, t Type, sources ...Vec) Vec {
	v := f.NewVec()
	f.neonInto(mnemonic, encoding, t, append([]Vec{v}, sources...)...)
	return v
}

func (f *Func) neonInto(mnemonic string, encoding uint32, t Type, regs ...Vec) {
	reg := "%v" + t.arrangement()
	f.Word(encoding|t.sizeField(), mnemonic+" "+reg+strings.Repeat(", "+reg, len(regs)-1), regs...)
}

// either appends an operation that is one instruction on every target.
func (f *Func) either(amd64, arm64 string, encoding uint32, t Type, a, b Vec) Vec {
	if f.Target == NEON {
		return f.neon(arm64, encoding, t, a, b)
	}
	return f.x86(amd64, a, b)
}

// Zero returns a vector of zero bits.
func (f *Func) Zero() Vec {
	v := f.NewVec()
	f.Raw(f.pick("VXORPS %[1]x, %[1]x, %[1]x", "VMOVI $0, %v.B16"), v)
	return v
}

// Set copies src to dst. The copy is free if src has just been computed.
func (f *Func) Set(dst, src Vec) {
	f.move(f.pick("VMOVAPS %v, %v", "VMOV %v.B16, %v.B16"), dst.value, src.value)
}

// Copy returns a new register that holds v.
func (f *Func) Copy(v Vec) Vec {
	c := f.NewVec()
	f.Set(c, v)
	return c
}

// Add returns a+b. Integers wrap.
func (f *Func) Add(t Type, a, b Vec) Vec {
	if t.IsFloat() {
		return f.either("VADD"+t.packed(), "fadd", 0x4e20d400, t, a, b)
	}
	return f.either("VPADD"+t.letter(), "add", 0x4e208400, t, a, b)
}

// Sub returns a-b.
func (f *Func) Sub(t Type, a, b Vec) Vec {
	if t.IsFloat() {
		return f.either("VSUB"+t.packed(), "fsub", 0x4ea0d400, t, a, b)
	}
	return f.either("VPSUB"+t.letter(), "sub", 0x6e208400, t, a, b)
}

// Mul returns a*b. x86 cannot multiply bytes.
func (f *Func) Mul(t Type, a, b Vec) Vec {
	if t.IsFloat() {
		return f.either("VMUL"+t.packed(), "fmul", 0x6e20dc00, t, a, b)
	}
	if t.Size() == 8 && f.Target != AVX512 {
		cross := f.Add(t, f.mulHalves(f.ShiftRight(U64, a, 32), b), f.mulHalves(a, f.ShiftRight(U64, b, 32)))
		return f.Add(t, f.ShiftLeft(t, cross, 32), f.mulHalves(a, b))
	}
	return f.either("VPMULL"+t.letter(), "mul", 0x4e209c00, t, a, b)
}

// mulHalves returns the whole products of the low halves of 64-bit lanes.
func (f *Func) mulHalves(a, b Vec) Vec {
	if f.Target != NEON {
		return f.x86("VPMULUDQ", a, b)
	}
	product := f.NewVec()
	f.Word(0x2ea0c000, "umull %v.2d, %v.2s, %v.2s", product, f.truncate(U32, U64, a), f.truncate(U32, U64, b))
	return product
}

// Div returns a/b for floats.
func (f *Func) Div(t Type, a, b Vec) Vec {
	return f.either("VDIV"+t.packed(), "fdiv", 0x6e20fc00, t, a, b)
}

// MulAdd returns a*b+c, rounded once.
func (f *Func) MulAdd(t Type, a, b, c Vec) Vec {
	if f.Target == NEON {
		v := f.Copy(c)
		f.MulAddTo(t, v, a, b)
		return v
	}
	return f.fused("VFMADD", t, a, b, c)
}

// MulSub returns a*b-c, rounded once.
func (f *Func) MulSub(t Type, a, b, c Vec) Vec {
	if f.Target == NEON {
		return f.MulAdd(t, a, b, f.neon("fneg", 0x6ea0f800, t, c))
	}
	return f.fused("VFMSUB", t, a, b, c)
}

// NegMulAdd returns c-a*b, rounded once.
func (f *Func) NegMulAdd(t Type, a, b, c Vec) Vec {
	if f.Target == NEON {
		v := f.Copy(c)
		f.neonInto("fmls", 0x4ea0cc00, t, v, a, b)
		return v
	}
	return f.fused("VFNMADD", t, a, b, c)
}

// fused picks the form of an x86 FMA that overwrites an operand no longer needed.
func (f *Func) fused(mnemonic string, t Type, a, b, c Vec) Vec {
	v := f.NewVec()
	f.emit(func() string {
		fma := func(order string, x, y Vec) string {
			return fmt.Sprintf("%s%s%s %v, %v, %v", mnemonic, order, t.packed(), x, y, v)
		}
		switch v.number {
		case c.number:
			return fma("231", b, a)
		case a.number:
			return fma("213", c, b)
		case b.number:
			return fma("213", c, a)
		}
		return fmt.Sprintf("VMOVAPS %v, %v\n", c, v) + fma("231", b, a)
	}, v, a, b, c)
	return v
}

// MulAddTo sets acc to a*b+acc, rounded once.
func (f *Func) MulAddTo(t Type, acc, a, b Vec) {
	if f.Target == NEON {
		f.neonInto("fmla", 0x4e20cc00, t, acc, a, b)
		return
	}
	f.Raw("VFMADD231"+t.packed()+" %v, %v, %v", b, a, acc)
}

// MulAddLaneTo sets acc to a*b[lane]+acc, rounded once. Only NEON has it.
func (f *Func) MulAddLaneTo(t Type, acc, a, b Vec, lane int) {
	if f.Target != NEON {
		f.fail("no product by a lane")
	}
	index := uint32(lane * t.Size() / 4)
	syntax := fmt.Sprintf("fmla %%v%s, %%v%[1]s, %%v.%c[%d]", t.arrangement(), "bhsd"[t.log2()], lane)
	f.Word(0x4f801000|t.sizeField()|index&1<<21|index>>1<<11, syntax, acc, a, b)
}

// Max returns the greater of a and b. For floats it is IEEE 754's maximum: a
// NaN wins, and -0 is less than +0.
func (f *Func) Max(t Type, a, b Vec) Vec {
	switch {
	case !t.IsFloat():
		return f.integerExtreme("max", 0x4e206400, GT, t, a, b)
	case f.Target == NEON:
		return f.neon("fmax", 0x4e20f400, t, a, b)
	case f.Target == AVX512:
		return f.floatRange(5, t, a, b)
	}
	// VMAX returns its second operand for zeros and NaNs, so try both orders.
	greater := f.And(f.x86("VMAX"+t.packed(), a, b), f.x86("VMAX"+t.packed(), b, a))
	return f.Or(greater, f.x86("VCMP"+t.packed(), a, b, "$3"))
}

// Min is the counterpart of [Func.Max].
func (f *Func) Min(t Type, a, b Vec) Vec {
	switch {
	case !t.IsFloat():
		return f.integerExtreme("min", 0x4e206c00, LT, t, a, b)
	case f.Target == NEON:
		return f.neon("fmin", 0x4ea0f400, t, a, b)
	case f.Target == AVX512:
		return f.floatRange(4, t, a, b)
	}
	return f.Or(f.x86("VMIN"+t.packed(), a, b), f.x86("VMIN"+t.packed(), b, a))
}

// floatRange uses VRANGE, which orders zeros but drops NaNs.
func (f *Func) floatRange(mode int, t Type, a, b Vec) Vec {
	ordered := f.newMask()
	f.Raw("VCMP"+t.packed()+" $7, %v, %v, %v", b, a, ordered)
	v := f.Const(t, FloatBits(t, math.NaN()))
	f.Raw("VRANGE"+t.packed()+" $%d, %v, %v, %v, %v", mode, b, a, ordered, v)
	return v
}

func (f *Func) integerExtreme(name string, encoding uint32, wins Cond, t Type, a, b Vec) Vec {
	if t.Size() == 8 && f.Target != AVX512 {
		return f.Select(t, f.Compare(t, wins, a, b), a, b)
	}
	sign, unsigned := t.signedness()
	return f.either(strings.ToUpper("VP"+name+sign)+t.letter(), sign+name, encoding|unsigned, t, a, b)
}

// signedness returns an integer type's letter in mnemonics and its bit in NEON encodings.
func (t Type) signedness() (letter string, bit uint32) {
	if t.IsSigned() {
		return "s", 0
	}
	return "u", 1 << 29
}

// AtMost returns the lesser of x and a limit that is neither zero nor NaN. It
// is one instruction, and keeps a NaN.
func (f *Func) AtMost(t Type, x, limit Vec) Vec {
	return f.either("VMIN"+t.packed(), "fmin", 0x4ea0f400, t, limit, x)
}

// AtLeast is the counterpart of [Func.AtMost].
func (f *Func) AtLeast(t Type, x, limit Vec) Vec {
	return f.either("VMAX"+t.packed(), "fmax", 0x4e20f400, t, limit, x)
}

// Sqrt returns the square root of v.
func (f *Func) Sqrt(t Type, v Vec) Vec {
	if f.Target == NEON {
		return f.neon("fsqrt", 0x6ea1f800, t, v)
	}
	return f.x86("VSQRT"+t.packed(), v)
}

// RoundEven rounds to the nearest integer, and ties to the even one.
func (f *Func) RoundEven(t Type, v Vec) Vec { return f.round("$8", "frintn", 0x4e218800, t, v) }

// Floor rounds down to an integer.
func (f *Func) Floor(t Type, v Vec) Vec { return f.round("$9", "frintm", 0x4e219800, t, v) }

// Ceil rounds up to an integer.
func (f *Func) Ceil(t Type, v Vec) Vec { return f.round("$10", "frintp", 0x4ea18800, t, v) }

func (f *Func) round(mode, arm64 string, encoding uint32, t Type, v Vec) Vec {
	switch f.Target {
	case AVX512:
		return f.x86("VRNDSCALE"+t.packed(), v, mode)
	case AVX2:
		return f.x86("VROUND"+t.packed(), v, mode)
	}
	return f.neon(arm64, encoding, t, v)
}

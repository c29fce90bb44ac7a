package vasm

import (
	"fmt"
	"strings"
)

// And returns a&b.
func (f *Func) And(a, b Vec) Vec { return f.either("VANDPS", "and", 0x4e201c00, U8, a, b) }

// Or returns a|b.
func (f *Func) Or(a, b Vec) Vec { return f.either("VORPS", "orr", 0x4ea01c00, U8, a, b) }

// Xor returns a^b.
func (f *Func) Xor(a, b Vec) Vec { return f.either("VXORPS", "eor", 0x6e201c00, U8, a, b) }

// ShiftLeft shifts lanes of at least two bytes by 0 < n < t.Bits().
func (f *Func) ShiftLeft(t Type, v Vec, n int) Vec {
	if f.Target == NEON {
		return f.neonShift("shl", 0x4f005400|uint32(t.Bits()+n)<<16, t, v, n)
	}
	return f.x86("VPSLL"+t.letter(), v, operand(n))
}

// ShiftRight is the counterpart of [Func.ShiftLeft]. It extends the sign if t
// is signed.
func (f *Func) ShiftRight(t Type, v Vec, n int) Vec {
	if f.Target == NEON {
		sign, unsigned := t.signedness()
		return f.neonShift(sign+"shr", 0x4f000400|unsigned|uint32(2*t.Bits()-n)<<16, t, v, n)
	}
	return f.rightShift("", t, v, operand(n))
}

func (f *Func) rightShift(form string, t Type, v Vec, n any) Vec {
	switch {
	case !t.IsSigned():
		return f.x86("VPSRL"+form+t.letter(), v, n)
	case t == I64 && f.Target == AVX2:
		negative := Vec(f.Compare(t, LT, v, f.Zero()))
		return f.Xor(f.rightShift(form, U64, f.Xor(v, negative), n), negative)
	}
	return f.x86("VPSRA"+form+t.letter(), v, n)
}

func (f *Func) neonShift(mnemonic string, encoding uint32, t Type, v Vec, n int) Vec {
	shifted := f.NewVec()
	f.Word(encoding, fmt.Sprintf("%s %%v%s, %%v%[2]s, #%d", mnemonic, t.arrangement(), n), shifted, v)
	return shifted
}

// ShiftLeftBy shifts each lane of four or eight bytes by the unsigned count in
// the same lane of n. A count beyond the width shifts every bit out.
func (f *Func) ShiftLeftBy(t Type, v, n Vec) Vec {
	if f.Target == NEON {
		return f.neon("ushl", 0x6e204400, t, v, f.neonCount(t, n))
	}
	return f.x86("VPSLLV"+t.letter(), v, n)
}

// ShiftRightBy is to [Func.ShiftRight] as [Func.ShiftLeftBy] is to [Func.ShiftLeft].
func (f *Func) ShiftRightBy(t Type, v, n Vec) Vec {
	if f.Target == NEON {
		sign, unsigned := t.signedness()
		return f.neon(sign+"shl", 0x4e204400|unsigned, t, v, f.neon("neg", 0x6e20b800, t, f.neonCount(t, n)))
	}
	return f.rightShift("V", t, v, n)
}

// neonCount limits shift counts, of which NEON reads only the low byte.
func (f *Func) neonCount(t Type, n Vec) Vec {
	return f.Min(t.Unsigned(), n, f.Const(t, uint64(t.Bits())))
}

// RotateLeftBy rotates each lane of four or eight bytes by the count in the
// same lane of n, modulo the width. It is not for AVX2.
func (f *Func) RotateLeftBy(t Type, v, n Vec) Vec {
	if f.Target == AVX512 {
		return f.x86("VPROLV"+t.letter(), v, n)
	}
	t = t.Unsigned()
	n = f.And(n, f.Const(t, uint64(t.Bits()-1)))
	back := f.Sub(t, n, f.Const(t, uint64(t.Bits())))
	return f.Or(f.neon("ushl", 0x6e204400, t, v, n), f.neon("ushl", 0x6e204400, t, v, back))
}

// Compare compares a with b in each lane.
func (f *Func) Compare(t Type, c Cond, a, b Vec) Mask {
	switch {
	case f.Target != NEON && t.IsFloat():
		m := f.newMask()
		f.Raw("VCMP"+t.packed()+" $%d, %v, %v, %v", [...]int{0, 4, 1, 2, 14, 13}[c], b, a, m)
		return m
	case f.Target == AVX512:
		m := f.newMask()
		sign, _ := t.signedness()
		mnemonic := "VPCMP" + strings.Trim(strings.ToUpper(sign), "S") + t.letter()
		f.Raw(mnemonic+" $%d, %v, %v, %v", [...]int{0, 4, 1, 2, 6, 5}[c], b, a, m)
		return m
	case c == LT || c == LE:
		return f.Compare(t, c-LT+GT, b, a)
	case c == NE || c == GE && f.Target == AVX2:
		return Mask(f.Xor(Vec(f.Compare(t, c.not(), a, b)), f.Const(U8, 0xff)))
	case f.Target == NEON:
		return Mask(f.neonCompare(t, c, a, b))
	case c == GT && !t.IsSigned():
		sign := f.Const(t, t.signBit())
		a, b = f.Xor(a, sign), f.Xor(b, sign)
	}
	return Mask(f.x86("VPCMP"+c.String()+t.letter(), a, b))
}

// neonCompare compares for EQ, GT or GE.
func (f *Func) neonCompare(t Type, c Cond, a, b Vec) Vec {
	name := "cm" + strings.ToLower(c.String())
	switch {
	case t.IsFloat():
		return f.neon("f"+name, map[Cond]uint32{EQ: 0x4e20e400, GT: 0x6ea0e400, GE: 0x6e20e400}[c], t, a, b)
	case c == EQ || t.IsSigned():
		return f.neon(name, map[Cond]uint32{EQ: 0x6e208c00, GT: 0x4e203400, GE: 0x4e203c00}[c], t, a, b)
	case c == GT:
		return f.neon("cmhi", 0x6e203400, t, a, b)
	}
	return f.neon("cmhs", 0x6e203c00, t, a, b)
}

// Select returns a in the lanes where m holds, and b in the others.
func (f *Func) Select(t Type, m Mask, a, b Vec) Vec {
	switch {
	case f.Target == AVX512:
		return f.x86("VPBLENDM"+t.letter(), m, b, a)
	case f.Target == AVX2 && t.Size() >= 4:
		return f.x86("VBLENDV"+t.packed(), b, a, m)
	case f.Target == AVX2:
		return f.x86("VPBLENDVB", b, a, m)
	}
	v := f.Copy(Vec(m))
	f.neonInto("bsl", 0x6e601c00, U8, v, a, b)
	return v
}

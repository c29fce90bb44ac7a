package vasm

import "fmt"

// Convert converts the low lanes of v, as many as the wider type has. Lanes
// beyond those are unspecified in the result.
//
// Integers are extended by the signedness of from, or truncated. F16 and F64
// convert to and from F32, and I32 to F32, rounding to nearest even. F32
// converts to I32 toward zero; a NaN or a value out of range gives a result
// that depends on the target.
func (f *Func) Convert(to, from Type, v Vec) Vec {
	switch {
	case to.IsFloat() || from.IsFloat():
		return f.convertFloat(to, from, v)
	case to.Size() > from.Size():
		return f.extend(to, from, v)
	case to.Size() < from.Size():
		return f.truncate(to, from, v)
	}
	return v
}

// LoadConverted loads as many lanes as the wider type to has, and converts them.
func (f *Func) LoadConverted(to, from Type, m Mem) Vec {
	switch {
	case f.Target == NEON:
		return f.Convert(to, from, f.LoadLow(f.Lanes(to)*from.Size(), m))
	case to.IsFloat():
		return f.x86(floatConversions[[2]Type{to, from}].amd64, m)
	}
	return f.x86(extension(to, from), m)
}

// extension returns the x86 instruction that widens integers.
func extension(to, from Type) string {
	sign, _ := from.signedness()
	return "VPMOV" + map[string]string{"s": "SX", "u": "ZX"}[sign] + from.letter() + to.letter()
}

var floatConversions = map[[2]Type]struct {
	amd64, arm64 string
	encoding     uint32
}{
	{F32, I32}: {"VCVTDQ2PS", "scvtf %v.4s, %v.4s", 0x4e21d800},
	{I32, F32}: {"VCVTTPS2DQ", "fcvtzs %v.4s, %v.4s", 0x4ea1b800},
	{F64, F32}: {"VCVTPS2PD", "fcvtl %v.2d, %v.2s", 0x0e617800},
	{F32, F64}: {"VCVTPD2PS", "fcvtn %v.2s, %v.2d", 0x0e616800},
	{F32, F16}: {"VCVTPH2PS", "fcvtl %v.4s, %v.4h", 0x0e217800},
	{F16, F32}: {"VCVTPS2PH $0,", "fcvtn %v.4h, %v.4s", 0x0e216800},
}

func (f *Func) convertFloat(to, from Type, v Vec) Vec {
	c, ok := floatConversions[[2]Type{to, from}]
	switch {
	case !ok:
		f.fail("no conversion from %v to %v", from, to)
	case f.Target == NEON:
		converted := f.NewVec()
		f.Word(c.encoding, c.arm64, converted, v)
		return converted
	case f.Target == AVX2 && from == F64:
		c.amd64 += "Y"
	}
	return f.resize(c.amd64, to, from, v)
}

// resize appends an x86 instruction whose narrower operand is part of a register.
func (f *Func) resize(mnemonic string, to, from Type, v Vec) Vec {
	lanes, resized := min(f.Lanes(to), f.Lanes(from)), f.NewVec()
	f.Raw(mnemonic+" "+part(lanes*from.Size())+", "+part(lanes*to.Size()), v, resized)
	return resized
}

// halfArrangements are the suffixes of the low half of a NEON register.
var halfArrangements = [...]string{".8b", ".4h", ".2s"}

func (f *Func) extend(to, from Type, v Vec) Vec {
	if f.Target != NEON {
		return f.resize(extension(to, from), to, from, v)
	}
	sign, unsigned := from.signedness()
	for t := from; t.Size() < to.Size(); t++ {
		wide := f.NewVec()
		syntax := fmt.Sprintf("%sxtl %%v%s, %%v%s", sign, (t + 1).arrangement(), halfArrangements[t.log2()])
		f.Word(0x0f00a400|unsigned|uint32(t.Bits())<<16, syntax, wide, v)
		v = wide
	}
	return v
}

func (f *Func) truncate(to, from Type, v Vec) Vec {
	switch f.Target {
	case AVX512:
		return f.resize("VPMOV"+from.letter()+to.letter(), to, from, v)
	case AVX2:
		return f.truncateAVX2(to, from, v)
	}
	for t := from; t.Size() > to.Size(); t-- {
		narrow := f.NewVec()
		syntax := fmt.Sprintf("xtn %%v%s, %%v%s", halfArrangements[(t-1).log2()], t.arrangement())
		f.Word(0x0e212800|(t-1).sizeField(), syntax, narrow, v)
		v = narrow
	}
	return v
}

// truncateAVX2 moves the kept bytes of each 16-byte half to their final
// offsets, zeroes the rest, and joins the halves.
func (f *Func) truncateAVX2(to, from Type, v Vec) Vec {
	kept := 16 / from.Size() * to.Size()
	v = f.x86("VPSHUFB", v, f.Table(U8, func(i int) uint64 {
		at := i%16 - i/16*kept
		if at < 0 || at >= kept {
			return 0x80
		}
		return uint64(at/to.Size()*from.Size() + at%to.Size())
	}))
	if f.narrow {
		return v
	}
	high := f.NewVec()
	f.Raw("VEXTRACTI128 $1, %v, %x", v, high)
	return f.Or(v, high)
}

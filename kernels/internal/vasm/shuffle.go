package vasm

// SlideDown moves the bytes [n, 2n) of v to its low end, for n a power of two
// below the vector's size. The other bytes of the result are unspecified.
func (f *Func) SlideDown(v Vec, n int) Vec {
	low := f.NewVec()
	switch {
	case f.Target == NEON:
		f.Raw("VEXT $%d, %[2]v.B16, %[2]v.B16, %v.B16", n, v, low)
	case n == 32:
		f.Raw("VEXTRACTF64X4 $1, %v, %y", v, low)
	case n == 16 && f.Target == AVX512:
		f.Raw("VEXTRACTF32X4 $1, %v, %x", v, low)
	case n == 16:
		f.Raw("VEXTRACTF128 $1, %v, %x", v, low)
	default:
		f.Raw("VPSRLDQ $%d, %x, %x", n, v, low)
	}
	return low
}

// Transpose transposes the square whose rows are the given vectors, one per
// lane of four or eight bytes. It needs one register beyond the rows, if they
// are not used again.
func (f *Func) Transpose(t Type, rows []Vec) []Vec {
	rows = append([]Vec(nil), rows...)
	for step := 1; step < len(rows); step *= 2 {
		for i := range rows {
			if i&step == 0 {
				rows[i], rows[i+step] = f.Exchange(step*t.Size(), rows[i], rows[i+step])
			}
		}
	}
	return rows
}

// Exchange cuts a and b into blocks of size bytes, at least four, and returns
// the even ones (a0 b0 a2 b2 ...) and the odd ones (a1 b1 a3 b3 ...).
func (f *Func) Exchange(size int, a, b Vec) (even, odd Vec) {
	return f.Alternate(size, 0, a, b), f.Alternate(size, 1, a, b)
}

// Alternate returns one result of [Func.Exchange]: even if parity is 0, and odd if it is 1.
func (f *Func) Alternate(size, parity int, a, b Vec) Vec {
	pick := func(even, odd string) string { return [...]string{even, odd}[parity] }
	switch {
	case f.Target == NEON:
		return f.neon(pick("trn1", "trn2"), 0x4e002800|uint32(parity)<<14, map[int]Type{4: U32, 8: U64}[size], a, b)
	case size == 8:
		return f.x86(pick("VUNPCKLPD", "VUNPCKHPD"), a, b)
	case size == 32:
		return f.x86("VSHUFF64X2", a, b, pick("$0x44", "$0xee"))
	case f.Target == AVX512:
		return f.permuteBlocks(size, parity, a, b)
	case size == 16:
		return f.x86("VPERM2F128", a, b, pick("$0x20", "$0x31"))
	case parity == 0:
		return f.x86("VBLENDPS", a, f.x86("VMOVSLDUP", b), "$0xaa")
	}
	return f.x86("VBLENDPS", f.x86("VMOVSHDUP", a), b, "$0xaa")
}

// permuteBlocks returns one result of Exchange on AVX-512.
func (f *Func) permuteBlocks(size, parity int, a, b Vec) Vec {
	block := size / 4
	v := f.Table(U32, func(i int) uint64 { return uint64(i&^block + parity*block + i&block/block*16) })
	f.Raw("VPERMI2D %v, %v, %v", b, a, v)
	return v
}

// Permute returns the lanes of v that the lanes of pattern number. Lanes of
// four bytes are for x86; of single bytes, only the first sixteen take part.
func (f *Func) Permute(t Type, v, pattern Vec) Vec {
	result := f.NewVec()
	switch {
	case t.Size() == 4 && f.Target != NEON:
		f.Raw("VPERMD %v, %v, %v", v, pattern, result)
	case t.Size() != 1:
		f.fail("cannot permute lanes of %v", t)
	case f.Target == NEON:
		f.Raw("VTBL %v.B16, [%v.B16], %v.B16", pattern, v, result)
	default:
		f.Raw("VPSHUFB %x, %x, %x", pattern, v, result)
	}
	return result
}

// SwapPairs exchanges each even lane of eight bytes with the next.
func (f *Func) SwapPairs(v Vec) Vec {
	if f.Target == NEON {
		return f.SlideDown(v, 8) // which rotates
	}
	swapped := f.NewVec()
	f.Raw("VPSHUFD $0x4e, %v, %v", v, swapped)
	return swapped
}

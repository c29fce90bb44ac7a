package vasm

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
)

// A Mem is an address. It need not be aligned.
type Mem struct {
	base, index   *value // no base means the constant pool
	scale, offset int
}

// At returns the address r+offset.
func (r Reg) At(offset int) Mem { return Mem{base: r.value, offset: offset} }

// Index returns the address r+index*scale, for a scale of 1, 2, 4 or 8. Each
// use costs an addition on NEON.
func (r Reg) Index(index Reg, scale int) Mem {
	return Mem{base: r.value, index: index.value, scale: scale}
}

// Plus returns the address m+offset.
func (m Mem) Plus(offset int) Mem {
	m.offset += offset
	return m
}

func (m Mem) mention(at int) {
	for _, v := range []*value{m.base, m.index} {
		if v != nil {
			v.mention(at)
		}
	}
}

// String prints the address in Go's x86 syntax, or without an index in arm64's.
func (m Mem) String() string {
	if m.base == nil {
		return fmt.Sprintf("pool<>+%d(SB)", m.offset)
	}
	s := fmt.Sprintf("(%v)", m.base)
	if m.offset != 0 {
		s = fmt.Sprint(m.offset) + s
	}
	if m.index != nil {
		s += fmt.Sprintf("(%v*%d)", m.index, m.scale)
	}
	return s
}

// address returns m as an operand. On NEON it first computes what the
// instruction cannot: the index, and the offset too unless offsetOK.
func (f *Func) address(m Mem, offsetOK bool) any {
	if f.Target != NEON {
		return m
	}
	var base any = m.base
	switch {
	case m.base == nil:
		base = neonPool
	case m.index != nil:
		f.Raw("ADD %v<<%d, %v, %s", m.index, bits.TrailingZeros(uint(m.scale)), m.base, neonAddress)
		base = neonAddress
	case offsetOK || m.offset == 0:
		return m
	}
	switch {
	case m.offset == 0:
		return fmt.Sprintf("(%s)", base)
	case offsetOK:
		return fmt.Sprintf("%d(%s)", m.offset, base)
	}
	f.Raw("ADD $%d, %v, %s", m.offset, base, neonAddress)
	return "(" + neonAddress + ")"
}

// Address returns a new register that holds m.
func (f *Func) Address(m Mem) Reg {
	r := f.NewReg()
	f.Raw(f.pick("LEAQ %v, %v", "MOVD $%v, %v"), f.address(m, true), r)
	return r
}

// LoadInt loads 64 bits into a new general register.
func (f *Func) LoadInt(m Mem) Reg {
	r := f.NewReg()
	f.Raw(f.pick("MOVQ", "MOVD")+" %v, %v", f.address(m, true), r)
	return r
}

// Prefetch asks for the cache line at m, which need not be valid.
func (f *Func) Prefetch(m Mem) {
	f.Raw(f.pick("PREFETCHT0 %v", "PRFM %v, PLDL1KEEP"), f.address(m, m.offset >= 0 && m.offset < 256))
}

// PrefetchFar is [Func.Prefetch] into L2, for a line that is not needed soon.
func (f *Func) PrefetchFar(m Mem) {
	f.Raw(f.pick("PREFETCHT1 %v", "PRFM %v, PLDL2KEEP"), f.address(m, m.offset >= 0 && m.offset < 256))
}

// Load loads a whole vector.
func (f *Func) Load(m Mem) Vec { return f.LoadLow(f.Bytes(), m) }

// Store stores a whole vector.
func (f *Func) Store(m Mem, v Vec) { f.StoreLow(f.Bytes(), m, v) }

// LoadLow loads size bytes, a power of two, into the low end of a zero vector.
func (f *Func) LoadLow(size int, m Mem) Vec {
	if size <= 2 {
		v := f.Zero()
		if f.Target == NEON {
			f.Raw("VLD1 %v, %v.%c[0]", f.address(m, false), v, " BH"[size])
		} else {
			f.Raw("VPINSR%c $0, %v, %x, %x", " BW"[size], m, v, v)
		}
		return v
	}
	v := f.NewVec()
	mnemonic, verb := f.transfer(size)
	f.Raw(mnemonic+" %v, "+verb, f.address(m, true), v)
	return v
}

// StoreLow stores the low size bytes of v, a power of two.
func (f *Func) StoreLow(size int, m Mem, v Vec) {
	switch {
	case size > 2:
		mnemonic, verb := f.transfer(size)
		f.Raw(mnemonic+" "+verb+", %v", v, f.address(m, true))
	case f.Target == NEON:
		f.Raw("VST1 %v.%c[0], %v", v, " BH"[size], f.address(m, false))
	default:
		f.Raw("VPEXTR%c $0, %x, %v", " BW"[size], v, m)
	}
}

// transfer returns the instruction that moves size bytes and the verb for its register.
func (f *Func) transfer(size int) (mnemonic, verb string) {
	switch {
	case f.Target == NEON:
		return map[int]string{4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"}[size], "%f"
	case size < 16:
		return map[int]string{4: "VMOVSS", 8: "VMOVSD"}[size], "%x"
	}
	return "VMOVUPS", part(size)
}

// part returns the verb for the smallest x86 register that holds size bytes.
func part(size int) string { return [...]string{"%x", "%y", "%z"}[size/32] }

// Broadcast loads one element into every lane.
func (f *Func) Broadcast(t Type, m Mem) Vec {
	v := f.NewVec()
	switch {
	case f.Target == NEON:
		f.Raw("VLD1R %v, [%v.%c%d]", f.address(m, false), v, "BHSD"[t.log2()], f.Lanes(t))
	case f.narrow && t.Size() == 8:
		f.Raw("VMOVDDUP %v, %v", m, v)
	default:
		f.Raw([...]string{"VPBROADCASTB", "VPBROADCASTW", "VBROADCASTSS", "VBROADCASTSD"}[t.log2()]+" %v, %v", m, v)
	}
	return v
}

// Data returns the address of read-only bytes.
func (f *Func) Data(data []byte) Mem {
	f.usesPool = true
	return Mem{offset: f.unit.intern(data)}
}

// Table loads a constant vector whose lane i holds lane(i).
func (f *Func) Table(t Type, lane func(i int) uint64) Vec {
	var data []byte
	for i := range f.Lanes(t) {
		data = append(data, binary.LittleEndian.AppendUint64(nil, lane(i))[:t.Size()]...)
	}
	return f.Load(f.Data(data))
}

// Const loads the given bits into every lane. Each call is a load, so call it
// outside the loop when a register is to spare.
func (f *Func) Const(t Type, bits uint64) Vec {
	if f.Target == NEON {
		return f.Table(t, func(int) uint64 { return bits })
	}
	lane := binary.LittleEndian.AppendUint64(nil, bits)[:t.Size()]
	return f.Broadcast(U64, f.Data(bytes.Repeat(lane, 8/t.Size())))
}

// FloatBits returns the bits of x rounded to F32 or F64.
func FloatBits(t Type, x float64) uint64 {
	if t == F32 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

// A Tail selects the first lanes of a vector for loads and stores that touch no
// other memory.
type Tail struct {
	mask  Mask // on x86
	count Reg  // on NEON, which branches instead
}

// Tail selects the first n lanes of type t. If lanes take four or eight bytes,
// n may be any int32, and is clamped. Only AVX-512 has tails of narrower lanes,
// for 0 <= n <= 64. The tail serves for every type there, and elsewhere for types of t's size.
func (f *Func) Tail(t Type, n Reg) Tail {
	switch {
	case t.Size() < 4 && f.Target != AVX512:
		f.fail("no tail of %v", t)
	case f.Target == NEON:
		return Tail{count: f.Int(n)}
	case t.Size() < 4:
		return f.TailWithin(64, n)
	}
	count := f.NewVec()
	f.Raw("VMOVQ %v, %x", n, count)
	f.Raw("VPBROADCAST"+t.letter()+" %x, %v", count, count)
	return Tail{mask: f.Compare(t.Signed(), GT, count, f.Table(t, func(i int) uint64 { return uint64(i) }))}
}

// LoadTail loads the lanes of tail and zeroes the others.
func (f *Func) LoadTail(t Type, m Mem, tail Tail) Vec { return f.LoadTailOver(t, m, tail, Vec{}) }

// LoadTailOver loads the lanes of tail and takes the others from rest.
func (f *Func) LoadTailOver(t Type, m Mem, tail Tail, rest Vec) Vec {
	zeroed := rest == Vec{}
	v := f.NewVec()
	switch {
	case f.Target == AVX2:
		f.Raw("VMASKMOV"+t.packed()+" %v, %v, %v", m, tail.mask, v)
		if !zeroed {
			v = f.Select(t, tail.mask, v, rest)
		}
	case f.Target == AVX512 && zeroed:
		f.Raw("VMOVDQU%d.Z %v, %v, %v", t.Bits(), m, tail.mask, v)
	case f.Target == AVX512:
		f.Set(v, rest)
		f.Raw("VMOVDQU%d %v, %v, %v", t.Bits(), m, tail.mask, v)
	default:
		if zeroed {
			rest = f.Zero()
		}
		f.Set(v, rest)
		f.byLane(t, tail, func() { f.Set(v, f.Load(m)) }, func(i int) {
			f.Raw("VLD1 %v, %v.%c[%d]", f.address(m.Plus(i*t.Size()), false), v, "BHSD"[t.log2()], i)
		})
	}
	return v
}

// StoreTail stores the lanes of tail.
func (f *Func) StoreTail(t Type, m Mem, tail Tail, v Vec) {
	switch f.Target {
	case AVX512:
		f.Raw("VMOVDQU%d %v, %v, %v", t.Bits(), v, tail.mask, m)
	case AVX2:
		f.Raw("VMASKMOV"+t.packed()+" %v, %v, %v", v, tail.mask, m)
	case NEON:
		f.byLane(t, tail, func() { f.Store(m, v) }, func(i int) {
			f.Raw("VST1 %v.%c[%d], %v", v, "BHSD"[t.log2()], i, f.address(m.Plus(i*t.Size()), false))
		})
	}
}

// byLane runs whole if tail has every lane, and otherwise lane for each one it has.
func (f *Func) byLane(t Type, tail Tail, whole func(), lane func(i int)) {
	end := f.Label()
	f.If(tail.count, GE, f.Lanes(t), func() {
		whole()
		f.Jump(end)
	})
	for i := range f.Lanes(t) - 1 {
		f.JumpIf(tail.count, LE, i, end)
		lane(i)
	}
	f.Mark(end)
}

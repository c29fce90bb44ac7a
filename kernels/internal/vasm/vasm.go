// Package vasm generates Go assembly for AVX-512, AVX2+FMA and NEON from one
// description of an algorithm. Only generators import it.
//
// A description is Go code that calls the methods of a [Func], once per
// [Target]. Values live in virtual registers: [Reg] for integers and pointers,
// [Vec] for vectors, [Mask] for one truth value per lane. A Vec is only bits;
// each operation names the lane [Type] it sees, and gives the same bits on
// every target, NaN payloads aside. Vector operations return a new register.
// A value carried around a loop is created before the loop and updated with
// [Func.Set] or [Func.MulAddTo].
//
//	f := pkg.Func(target, "sum", "dst, src unsafe.Pointer, n int")
//	src, sum := f.Arg("src"), f.Zero()
//	f.Repeat(f.Arg("n"), f.Lanes(vasm.F32), func() {
//		f.Set(sum, f.Add(vasm.F32, sum, f.Load(src.At(0))))
//		f.Inc(src, f.Bytes())
//	})
//	f.Store(f.Arg("dst").At(0), sum)
//
// Nothing is ever spilled: a description that needs too many registers, or an
// operation that its target lacks, panics. [Func.Raw] and [Func.Word] reach the
// instructions that have no method.
package vasm

// A Target is an instruction set.
type Target int

// AVX512 needs the F, BW, DQ and VL extensions. AVX2 needs FMA and F16C too.
const (
	AVX512 Target = iota
	AVX2
	NEON
)

// Targets lists every target.
var Targets = []Target{AVX512, AVX2, NEON}

// String returns the suffix of the target's function names.
func (t Target) String() string { return [...]string{"AVX512", "AVX2", "NEON"}[t] }

// Arch returns the target's GOARCH.
func (t Target) Arch() string { return [...]string{"amd64", "amd64", "arm64"}[t] }

// Bytes returns the size of a vector.
func (t Target) Bytes() int { return [...]int{64, 32, 16}[t] }

// Vectors returns the number of vector registers.
func (t Target) Vectors() int { return [...]int{32, 16, 32}[t] }

// Lanes returns the number of lanes of a vector.
func (t Target) Lanes(lane Type) int { return t.Bytes() / lane.Size() }

// A Type is the type of a lane.
type Type int

// The lane types. F16 can only be moved and converted.
const (
	I8 Type = iota
	I16
	I32
	I64
	U8
	U16
	U32
	U64
	F16
	F32
	F64
)

func (t Type) String() string {
	return [...]string{"I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F16", "F32", "F64"}[t]
}

// Size returns the size of a lane in bytes.
func (t Type) Size() int { return 1 << t.log2() }

// Bits returns the size of a lane in bits.
func (t Type) Bits() int { return 8 * t.Size() }

// IsFloat reports whether t is a floating-point type.
func (t Type) IsFloat() bool { return t >= F16 }

// IsSigned reports whether t is a signed integer type.
func (t Type) IsSigned() bool { return t <= I64 }

// Signed returns the signed integer type of t's size.
func (t Type) Signed() Type { return I8 + Type(t.log2()) }

// Unsigned returns the unsigned integer type of t's size.
func (t Type) Unsigned() Type { return U8 + Type(t.log2()) }

func (t Type) log2() int {
	if t.IsFloat() {
		return int(t-F16) + 1
	}
	return int(t) % 4
}

func (t Type) signBit() uint64 { return 1 << (t.Bits() - 1) }

// letter is the lane's size in x86 mnemonics.
func (t Type) letter() string { return "BWDQ"[t.log2():][:1] }

// packed is the suffix of x86 floating-point mnemonics.
func (t Type) packed() string { return map[int]string{4: "PS", 8: "PD"}[t.Size()] }

// arrangement is the suffix of a whole NEON register.
func (t Type) arrangement() string { return [...]string{".16b", ".8h", ".4s", ".2d"}[t.log2()] }

// sizeField is the lane's size in most NEON encodings.
func (t Type) sizeField() uint32 {
	if t.IsFloat() {
		return uint32(t.log2()-2) << 22
	}
	return uint32(t.log2()) << 22
}

// A Cond is a comparison. Of a NaN, only NE holds.
type Cond int

// The comparisons.
const (
	EQ Cond = iota
	NE
	LT
	LE
	GT
	GE
)

func (c Cond) String() string { return [...]string{"EQ", "NE", "LT", "LE", "GT", "GE"}[c] }

// not returns the opposite of c on integers.
func (c Cond) not() Cond { return [...]Cond{NE, EQ, GE, GT, LE, LT}[c] }

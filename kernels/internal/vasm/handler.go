package vasm

import "fmt"

// A handler is a piece of threaded code. It is entered by a jump, finds its state in
// registers, and ends with a jump to another, or with a return from the function that began it all.

// Handler starts a function that only assembly can reach. If narrow is set, its vectors have 16 bytes on every target.
func (p *Package) Handler(t Target, name string, narrow bool) *Func {
	f := p.Func(t, name, "")
	f.Name = name // which its file alone sees
	f.isHandler = true
	f.isHidden = true
	f.narrow = narrow && t == AVX2
	return f
}

// Addresses defines a Go array that holds the address of each hidden function, and 0 for each nil.
func (p *Package) Addresses(t Target, name string, funcs []*Func) {
	u := p.units[t]
	for i, f := range funcs {
		if f != nil {
			u.data = fmt.Appendf(u.data, "DATA ·%s+%d(SB)/8, $%s<>(SB)\n", name, 8*i, f.Name)
		}
	}
	u.data = fmt.Appendf(u.data, "GLOBL ·%s(SB), RODATA|NOPTR, $%d\n", name, 8*len(funcs))
	p.Declare(t, fmt.Sprintf("var %s [%d]uintptr\n", name, len(funcs)))
}

// Bytes returns the size of a vector.
func (f *Func) Bytes() int {
	if f.narrow {
		return 16
	}
	return f.Target.Bytes()
}

// Lanes returns the number of lanes of a vector.
func (f *Func) Lanes(lane Type) int { return f.Bytes() / lane.Size() }

// Pin returns the first registers of each class, which are the same in every function and stay taken to its end.
// It must come before any other instruction.
func (f *Func) Pin(regs, vecs int) (r []Reg, v []Vec) {
	for range regs {
		r = append(r, f.NewReg())
	}
	for range vecs {
		v = append(v, f.NewVec())
	}
	for _, pinned := range f.values {
		pinned.span = span{0, endless}
	}
	f.Raw("")
	return r, v
}

// ShareConstants readies the constants of the handlers that the function will jump to.
func (f *Func) ShareConstants() { f.usesPool = true }

// JumpThrough jumps to the address that r points to.
func (f *Func) JumpThrough(r Reg) {
	if f.Target == NEON {
		r = f.LoadInt(r.At(0))
	}
	f.Raw("JMP (%v)", r)
}

// NeverReturns leaves out the return at the end of the function.
func (f *Func) NeverReturns() { f.neverReturns = true }

// LoadUint32 loads 32 bits into a new general register.
func (f *Func) LoadUint32(m Mem) Reg {
	r := f.NewReg()
	f.Raw(f.pick("MOVL", "MOVWU")+" %v, %v", f.address(m, true), r)
	return r
}

// StoreInt stores a general register.
func (f *Func) StoreInt(m Mem, r Reg) { f.Raw(f.pick("MOVQ", "MOVD")+" %v, %v", r, f.address(m, true)) }

// IntAt returns the 64 bits at m as an operand, which x86 need not load first.
func (f *Func) IntAt(m Mem) Operand {
	if f.Target == NEON {
		return f.LoadInt(m)
	}
	return m
}

// LowInt copies the low 64 bits of v to a new general register.
func (f *Func) LowInt(v Vec) Reg {
	r := f.NewReg()
	f.Raw(f.pick("VMOVQ %x, %v", "VMOV %v.D[0], %v"), v, r)
	return r
}

// ShiftIntLeft shifts r left by n bits.
func (f *Func) ShiftIntLeft(r Reg, n int) { f.Raw(f.pick("SHLQ", "LSL")+" $%d, %v", n, r) }

// JumpIfAbove jumps to l if a is greater than b, with both unsigned.
func (f *Func) JumpIfAbove(a Reg, b Operand, l *Label) {
	f.Raw(f.pick("CMPQ %[1]v, %[2]v", "CMP %[2]v, %[1]v"), a, operand(b))
	f.branch(f.pick("JHI", "BHI"), l)
}

// CountDown subtracts one from r, and jumps to l if that leaves zero.
func (f *Func) CountDown(r Reg, l *Label) {
	f.Raw(f.pick("SUBQ", "SUBS")+" $1, %v", r)
	f.branch(f.pick("JEQ", "BEQ"), l)
}

// JumpIfAny jumps to l if some lane of a mask holds. It is not for AVX-512.
func (f *Func) JumpIfAny(m Mask, l *Label) {
	if f.Target == NEON {
		f.JumpIf(f.LowInt(f.Or(Vec(m), f.SlideDown(Vec(m), 8))), NE, 0, l)
		return
	}
	f.Raw("VPTEST %[1]v, %[1]v", m)
	f.branch("JNE", l)
}

// LoadLanes loads the first lanes of a vector, each from an address of its own. The others are zero.
func (f *Func) LoadLanes(t Type, from ...Mem) Vec {
	const half = 16
	if perHalf := half / t.Size(); len(from) > perHalf {
		low, high := f.LoadLanes(t, from[:perHalf]...), f.LoadLanes(t, from[perHalf:]...)
		f.Raw("VINSERTI128 $1, %x, %[2]v, %[2]v", high, low)
		return low
	}
	v := f.LoadLow(t.Size(), from[0])
	for i := 1; i < len(from); i++ {
		if f.Target == NEON {
			f.Raw("VLD1 %v, %v.%c[%d]", f.address(from[i], false), v, "BHSD"[t.log2()], i)
		} else {
			f.Raw("VPINSR%s $%d, %v, %[4]x, %[4]x", t.letter(), i, from[i], v)
		}
	}
	return v
}

package vasm

import (
	"fmt"
	"math"
	"slices"
)

// A Reg is a 64-bit general register. x86 has 14 of them, arm64 has 24.
type Reg struct{ *value }

// A Vec is a vector register.
type Vec struct{ *value }

// A Mask holds a truth value per lane, for lanes of the size it was made with.
// It takes one of seven mask registers on AVX-512 and a vector elsewhere.
type Mask struct{ *value }

// NewReg returns a general register for [Func.Raw] to define.
func (f *Func) NewReg() Reg { return Reg{f.newValue(general)} }

// NewVec returns a vector register for [Func.Raw] or [Func.Word] to define.
func (f *Func) NewVec() Vec { return Vec{f.newValue(vector)} }

func (f *Func) newMask() Mask {
	if f.Target == AVX512 {
		return Mask{f.newValue(predicate)}
	}
	return Mask(f.NewVec())
}

type class int

const (
	general class = iota
	vector
	predicate
)

// Left out are BP, which profilers follow, and on arm64 the platform's R18, the
// toolchain's R27 to R30, and the two below.
var (
	amd64General = []string{"AX", "BX", "CX", "DX", "SI", "DI", "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15"}
	arm64General = []string{
		"R0", "R1", "R2", "R3", "R4", "R5", "R6", "R7", "R8", "R9", "R10", "R11",
		"R12", "R13", "R14", "R15", "R16", "R17", "R19", "R20", "R21", "R22", "R23", "R24",
	}
)

const (
	neonPool    = "R25" // the address of the constant pool
	neonAddress = "R26" // an address that no addressing mode can form
)

// A span is a range of instructions, both ends included.
type span struct{ first, last int }

// endless is the last instruction of a value that is pinned.
const endless = math.MaxInt

// A value is a virtual register. It lives from its first mention to its last.
type value struct {
	span
	target Target
	narrow bool
	class  class
	number int    // of the real register
	twin   *value // whose register it takes, to save a copy
}

func (f *Func) newValue(c class) *value {
	v := &value{span: span{-1, -1}, target: f.Target, narrow: f.narrow, class: c}
	f.values = append(f.values, v)
	return v
}

func (v *value) mention(at int) {
	if v.first < 0 {
		v.first = at
	}
	v.last = max(v.last, at)
}

// Format prints the real register, as described at [Func.Raw].
func (v *value) Format(s fmt.State, verb rune) {
	switch {
	case v.class == general:
		fmt.Fprint(s, v.target.generalNames()[v.number])
	case v.class == predicate:
		fmt.Fprintf(s, "K%d", v.number+1)
	case verb == 'v' && v.narrow:
		fmt.Fprintf(s, "X%d", v.number)
	case verb == 'v':
		fmt.Fprintf(s, "%c%d", "ZYV"[v.target], v.number)
	default:
		fmt.Fprintf(s, "%c%d", verb-'a'+'A', v.number)
	}
}

func (t Target) generalNames() []string {
	if t == NEON {
		return arm64General
	}
	return amd64General
}

// allocate assigns real registers by linear scan.
func (f *Func) allocate() {
	f.extendOverLoops()
	values := slices.DeleteFunc(slices.Clone(f.values), func(v *value) bool { return v.first < 0 })
	slices.SortStableFunc(values, func(a, b *value) int { return a.first - b.first })
	f.coalesce()
	holders := [...][]*value{
		general:   make([]*value, len(f.generalNames())),
		vector:    make([]*value, f.Vectors()),
		predicate: make([]*value, 7),
	}
	for _, v := range values {
		if v.twin != nil {
			v.number = v.twin.number
			continue
		}
		if v.number = f.choose(v, holders[v.class]); v.number < 0 {
			f.fail("out of %s registers", [...]string{"general", "vector", "mask"}[v.class])
		}
		holders[v.class][v.number] = v
	}
}

// extendOverLoops keeps a value that enters a loop alive until the loop ends.
// Inner loops end first, so they come first in f.loops.
func (f *Func) extendOverLoops() {
	for _, loop := range f.loops {
		for _, v := range f.values {
			if v.first < loop.first && v.last >= loop.first {
				v.last = max(v.last, loop.last)
			}
		}
	}
}

// coalesce lets an instruction whose result is only copied to an older value
// write that value directly.
func (f *Func) coalesce() {
	for at, in := range f.code {
		if dst, src := in.move[0], in.move[1]; dst != nil && dst.first < at-1 && src.span == (span{at - 1, at}) {
			src.twin = dst
		}
	}
}

// choose returns a free register for v, or -1. It prefers that of an operand
// which dies where v is born, since that saves copies.
func (f *Func) choose(v *value, holders []*value) int {
	dying := func(h *value) bool { return h != nil && h.last == v.first && h.first < v.first }
	if n := slices.IndexFunc(holders, dying); n >= 0 {
		return n
	}
	return slices.IndexFunc(holders, func(h *value) bool { return h == nil || h.last < v.first })
}

package vasm

import (
	"fmt"
	"slices"
)

// An Operand is a [Reg], an int that fits in 32 bits, or what [Func.IntAt] returns.
type Operand any

func operand(x Operand) any {
	if n, ok := x.(int); ok {
		return fmt.Sprintf("$%d", n)
	}
	return x
}

// Arg loads a parameter into a new register.
func (f *Func) Arg(name string) Reg {
	i := slices.Index(f.paramNames(), name)
	if i < 0 {
		f.fail("no parameter %s", name)
	}
	r := f.NewReg()
	f.Raw(f.pick("MOVQ", "MOVD")+" %s+%d(FP), %v", name, 8*i, r)
	return r
}

// Int returns a new register that holds x.
func (f *Func) Int(x Operand) Reg {
	r := f.NewReg()
	f.SetInt(r, x)
	return r
}

// SetInt sets r to x.
func (f *Func) SetInt(r Reg, x Operand) {
	format := f.pick("MOVQ", "MOVD") + " %v, %v"
	if src, ok := x.(Reg); ok {
		f.move(format, r.value, src.value)
		return
	}
	f.Raw(format, operand(x), r)
}

// Inc adds x to r.
func (f *Func) Inc(r Reg, x Operand) { f.Raw(f.pick("ADDQ", "ADD")+" %v, %v", operand(x), r) }

// Dec subtracts x from r.
func (f *Func) Dec(r Reg, x Operand) { f.Raw(f.pick("SUBQ", "SUB")+" %v, %v", operand(x), r) }

// AndInt keeps the bits of r that are set in x.
func (f *Func) AndInt(r Reg, x Operand) { f.Raw(f.pick("ANDQ", "AND")+" %v, %v", operand(x), r) }

// MulInt multiplies r by x.
func (f *Func) MulInt(r Reg, x Operand) {
	if _, isNumber := x.(int); isNumber {
		x = f.Int(x)
	}
	f.Raw(f.pick("IMULQ", "MUL")+" %v, %v", x, r)
}

// A Label is a place to jump to.
type Label struct {
	name string
	at   int
}

// Label returns a label for [Func.Mark] to place.
func (f *Func) Label() *Label {
	f.labels++
	return &Label{name: fmt.Sprintf("l%d", f.labels), at: -1}
}

// Mark places l before the next instruction.
func (f *Func) Mark(l *Label) {
	l.at = len(f.code)
	f.Raw("%s:", l.name)
}

// Return returns from the function, as reaching its end does.
func (f *Func) Return() { f.Raw("%s", f.pick("VZEROUPPER\nRET", "RET")) }

// Jump jumps to l.
func (f *Func) Jump(l *Label) { f.branch("JMP", l) }

// JumpIf jumps to l if the signed comparison of a with b holds.
func (f *Func) JumpIf(a Reg, c Cond, b Operand, l *Label) {
	f.Raw(f.pick("CMPQ %[1]v, %[2]v", "CMP %[2]v, %[1]v"), a, operand(b))
	f.branch(f.pick("J", "B")+c.String(), l)
}

func (f *Func) branch(mnemonic string, l *Label) {
	if l.at >= 0 {
		f.loops = append(f.loops, span{l.at, len(f.code)})
	}
	f.Raw("%s %s", mnemonic, l.name)
}

// If runs body if the comparison holds.
func (f *Func) If(a Reg, c Cond, b Operand, body func()) {
	skip := f.Label()
	f.JumpIf(a, c.not(), b, skip)
	body()
	f.Mark(skip)
}

// IfElse runs then if the comparison holds, and otherwise if not.
func (f *Func) IfElse(a Reg, c Cond, b Operand, then, otherwise func()) {
	end := f.Label()
	f.If(a, c, b, func() {
		then()
		f.Jump(end)
	})
	otherwise()
	f.Mark(end)
}

// While runs body for as long as the comparison holds.
func (f *Func) While(a Reg, c Cond, b Operand, body func()) {
	f.If(a, c, b, func() {
		top := f.Label()
		f.Mark(top)
		body()
		f.JumpIf(a, c, b, top)
	})
}

// Repeat runs body n/step times and leaves the remainder in n.
func (f *Func) Repeat(n Reg, step int, body func()) {
	f.While(n, GE, step, func() {
		body()
		f.Dec(n, step)
	})
}

package vasm

import (
	"bytes"
	"fmt"
	"strings"
)

// A Func is an assembly function under construction.
type Func struct {
	Target
	Name string // with the target's suffix

	params   string
	unit     *unit
	code     []instruction
	values   []*value
	loops    []span
	labels   int
	usesPool bool

	isHidden                        bool // from Go
	isHandler, narrow, neverReturns bool
}

// An instruction is printed once its registers are known.
type instruction struct {
	text func() string
	move [2]*value // destination and source, if it is a plain copy
}

// Raw appends an instruction in Go's assembly syntax. The verb %v prints a
// register or a [Mem]. A [Vec] also takes %x and %y for its low 16 and 32 bytes
// on x86, and %f for its floating-point name on NEON. A new register may be
// given the place of one that the instruction mentions for the last time.
func (f *Func) Raw(format string, args ...any) {
	f.emit(func() string { return fmt.Sprintf(format, args...) }, args...)
}

// Word appends a NEON instruction that Go's assembler lacks. The registers go
// into the fields Rd, Rn and Rm of encoding, and into the %v verbs of syntax,
// which becomes a comment.
func (f *Func) Word(encoding uint32, syntax string, regs ...Vec) {
	args := make([]any, len(regs))
	for i, r := range regs {
		args[i] = r
	}
	f.emit(func() string {
		word := encoding
		for i, r := range regs {
			word |= uint32(r.number) << [...]int{0, 5, 16}[i]
		}
		return fmt.Sprintf("WORD $0x%08x /* %s */", word, strings.ToLower(fmt.Sprintf(syntax, args...)))
	}, args...)
}

// emit appends an instruction and keeps the registers among its operands alive.
func (f *Func) emit(text func() string, operands ...any) {
	for _, operand := range operands {
		if o, ok := operand.(interface{ mention(at int) }); ok {
			o.mention(len(f.code))
		}
	}
	f.code = append(f.code, instruction{text: text})
}

// move appends a copy, which vanishes if both values get the same register.
func (f *Func) move(format string, dst, src *value) {
	f.emit(func() string {
		if dst.number == src.number {
			return ""
		}
		return fmt.Sprintf(format, src, dst)
	}, dst, src)
	f.code[len(f.code)-1].move = [2]*value{dst, src}
}

// pick returns the spelling for the function's architecture.
func (f *Func) pick(amd64, arm64 string) string {
	if f.Target == NEON {
		return arm64
	}
	return amd64
}

func (f *Func) fail(format string, args ...any) {
	panic(f.Name + ": " + fmt.Sprintf(format, args...))
}

func (f *Func) paramNames() []string {
	var names []string
	for param := range strings.SplitSeq(f.params, ",") {
		names = append(names, strings.Fields(param)[0])
	}
	return names
}

func (f *Func) print(b *bytes.Buffer) {
	if !f.neverReturns {
		f.Return()
	}
	f.allocate()
	switch {
	case f.isHandler:
		fmt.Fprintf(b, "\nTEXT %s<>(SB), NOSPLIT|NOFRAME, $0-0\n", f.Name)
	case f.isHidden:
		fmt.Fprintf(b, "\nTEXT %s<>(SB), NOSPLIT, $0-%d\n", f.Name, 8*len(f.paramNames()))
	default:
		fmt.Fprintf(b, "\n// func %s(%s)\n", f.Name, f.params)
		fmt.Fprintf(b, "TEXT ·%s(SB), NOSPLIT, $0-%d\n", f.Name, 8*len(f.paramNames()))
	}
	if f.usesPool && f.Target == NEON && !f.isHandler {
		fmt.Fprintf(b, "\tMOVD $pool<>(SB), %s\n", neonPool)
	}
	// All of a macro counts as one line. A line number for each instruction would add 400 kB to every binary.
	b.WriteString("#define BODY")
	for _, in := range f.code {
		for line := range strings.Lines(in.text()) {
			b.WriteString(" \\\n")
			if !strings.HasSuffix(line, ":") {
				b.WriteByte('\t')
			}
			b.WriteString(strings.TrimSuffix(line, "\n"))
		}
	}
	b.WriteString("\n\tBODY\n#undef BODY\n")
}

package ir

// Succession ties a frozen op to the op that extends it. The two take the same
// operands and regions, and give the same results.
type Succession struct {
	Old, New Op
	// Upgrade returns the attributes with which New does what the instruction of Old does.
	Upgrade func(old *Instr) (attrs any)
	// Downgrade returns the attributes with which Old does what the instruction
	// of New does, or false if the instruction uses what Old lacks.
	Downgrade func(in *Instr) (attrs any, ok bool)
}

// Successions lists every succession, newest first.
var Successions = []Succession{gainingOverflow(OpSub, OpSubV2), gainingOverflow(OpAdd, OpAddV2)}

// Downgraded returns the op and attributes that stand for the instruction in a
// file of version v: its oldest form that v has not retired.
func (in *Instr) Downgraded(v Version) (Op, any) {
	form := *in
	for _, s := range Successions {
		if until := table[s.Old].Until; s.New == form.Op && (until == 0 || v <= until) {
			if attrs, ok := s.Downgrade(&form); ok {
				form.Op, form.Attrs = s.Old, attrs
			}
		}
	}
	return form.Op, form.Attrs
}

// Upgrade replaces each retired op of a verified module with its successor, so
// that nothing past the decoder has to know it.
func Upgrade(m *Module) {
	for i := range Successions {
		s := Successions[len(Successions)-1-i]
		if s.Old.In(Current()) {
			continue
		}
		for _, f := range m.Funcs {
			for in := range f.Body.All() {
				if in.Op == s.Old {
					in.Op, in.Attrs = s.New, s.Upgrade(in)
				}
			}
		}
	}
}

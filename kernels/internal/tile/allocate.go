package tile

import (
	"slices"

	"github.com/amber/amber/internal/base/raw"
)

// finish gives each slot its memory and returns the machine. The compiler is then spent.
func (c *compiler) finish() *machine {
	m := c.m
	m.memory = raw.RoundUp((firstPort + len(m.ports) + 1) * cursorSize)
	once, begin, each := len(c.once), len(c.begin), len(c.each)
	instrs := append(append(append(c.once, c.begin...), c.each...), c.end...)
	c.allocate(instrs)
	steps := c.steps(instrs)
	m.once, steps = steps[:once], steps[once:]
	m.begin, steps = steps[:begin], steps[begin:]
	m.each, m.end = steps[:each], steps[each:]

	*c = compiler{once: instrs[:0], each: c.each[:0], registers: c.registers[:0]}
	compilers.Put(c)
	return m
}

// allocate reuses the memory that was freed last, as it is the likeliest to be in the cache.
func (c *compiler) allocate(instrs []instr) {
	for i := range instrs {
		for _, r := range instrs[i].args.list() {
			r.lastUse = int32(i)
		}
	}
	type room struct{ offset, bytes int }
	free := make([]room, 0, 16)
	bytes := func(r *register) int { return raw.RoundUp(c.elements(r.extent) * r.size) }
	take := func(r *register) {
		if !r.slot || r.offset >= 0 {
			return
		}
		for i, freed := range slices.Backward(free) {
			if freed.bytes == bytes(r) {
				r.offset = freed.offset
				free = slices.Delete(free, i, i+1)
				return
			}
		}
		r.offset = c.m.memory
		c.m.memory += bytes(r)
	}
	for i := range instrs {
		in := &instrs[i]
		release := func(r *register) {
			if r.slot && !r.lasting && r.lastUse == int32(i) {
				free = append(free, room{r.offset, bytes(r)})
				r.lastUse = -1
			}
		}
		for _, r := range in.args.list() {
			take(r) // a fold's spare is written by no other step
			if in.kind == applyLoop && r.extent == in.dst.extent && r.size == in.dst.size {
				release(r)
			}
		}
		take(in.dst)
		for _, r := range in.args.list() {
			release(r)
		}
	}
}

func (c *compiler) steps(instrs []instr) []step {
	steps := make([]step, len(instrs))
	for i := range instrs {
		in, s := &instrs[i], &steps[i]
		*s = in.step
		operands := [...]*operand{&s.dst, &s.a, &s.b, &s.c}
		for k, r := range [...]*register{in.dst, in.args[0], in.args[1], in.args[2]} {
			if r == nil {
				break
			}
			*operands[k] = r.operand
			inOnePiece := r.extent == single || r.extent == full && r.pitch == c.densePitch(full, r.size)
			if in.kind == applyLoop && in.extent == full && !inOnePiece {
				s.extent = rowByRow
			}
		}
		if in.complete != nil {
			in.complete(s)
		}
	}
	return steps
}

package plan

import (
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel/cell"
	"github.com/amber/amber/vm/internal/machine"
)

const (
	accessSize = int(unsafe.Sizeof(cell.Access{}))
	termSize   = int(unsafe.Sizeof(cell.Term{}))
)

// fillLiterals gives the sized code what its cells start as: the literals, and then the accesses.
func (s *sizing) fillLiterals() {
	p, code := s.plan, &s.sized.Code
	code.Literals = raw.Alloc(p.literalBytes)
	for _, l := range p.literals {
		data := []byte(l.data)
		if l.data == "" {
			data = raw.Bytes([]int64{int64(s.values.Of(l.size))})
		}
		lanes := code.Literals[l.at:][:cell.Lanes*l.dtype.Size()]
		for len(lanes) > 0 {
			lanes = lanes[copy(lanes, data):]
		}
	}

	code.Accesses = make([]machine.Access, len(p.accesses))
	for i, a := range p.accesses {
		buffer := s.buffer(a.place)
		code.Accesses[i] = machine.Access{Buffer: buffer, At: a.at}
		raw.As[cell.Access](code.Literals[a.at:][:accessSize])[0].Number = uint64(i)
		if buffer.Window != nil {
			terms := raw.As[cell.Term](code.Literals[int(a.at)+accessSize:][:len(buffer.Window.Terms)*termSize])
			for k, term := range buffer.Window.Terms {
				terms[k] = term.ForHandlers()
			}
		}
	}
	s.sized.Footprint += len(code.Literals) + len(code.Accesses)*int(unsafe.Sizeof(machine.Access{}))
}

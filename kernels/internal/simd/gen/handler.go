package main

import (
	"slices"

	"github.com/amber/amber/internal/kernel/cell"
	"github.com/amber/amber/kernels/internal/vasm"
)

// The layouts of package cell, on a 64-bit machine.
const (
	dstField, argsField, instrShift = 8, 12, 5
	instrSize                       = 1 << instrShift

	accessSize, termSize               = 16, 24
	maskField, limitField, strideField = 0, 8, 16
)

// jumpsPerPoll bounds how long a loop of cells runs before its caller can notice cancellation.
const jumpsPerPoll = 1 << 10

// A threader writes one handler of package threaded.
type threader struct {
	*vasm.Func
	// The state that handlers pass on. A cell of 32 bytes takes two accumulators on NEON.
	code, pc, cells, jumps vasm.Reg
	acc                    []vasm.Vec

	// The instruction being written lies at bytes after pc, and takes the forwarded operands from acc.
	at        int
	forwarded uint8
	// exits holds, for each instruction of the handler, the label that returns without having run it, or nil.
	exits [2]*vasm.Label
}

func newThreader(f *vasm.Func) *threader {
	regs, acc := f.Pin(4, vectorsOfCell(f.Target, vasm.U64))
	return &threader{Func: f, code: regs[0], pc: regs[1], cells: regs[2], jumps: regs[3], acc: acc}
}

// vectorsOfCell returns the number of vectors that hold four lanes of t.
func vectorsOfCell(target vasm.Target, t vasm.Type) int { return max(cell.Lanes/target.Lanes(t), 1) }

func (h *threader) enter() {
	h.ShareConstants()
	h.SetInt(h.code, h.Arg("code"))
	h.SetInt(h.pc, h.Arg("start"))
	h.SetInt(h.cells, h.Arg("cells"))
	h.SetInt(h.jumps, jumpsPerPoll)
	h.leave(h.loadLanes(vasm.U64, h.Arg("last").At(0), len(h.acc)))
	h.JumpThrough(h.pc)
	h.NeverReturns()
}

// exit ends the function with a return, which tells the caller where the code stopped.
func (h *threader) exit() { h.StoreInt(h.cells.At(0), h.pc) }

// run writes the handler for one form, or for two in a row.
func (h *threader) run(forms ...*form) {
	for i, f := range forms {
		h.at = i * instrSize
		h.forwarded = f.Forwarded
		f.write(h)
	}
	h.Inc(h.pc, h.at+instrSize)
	h.JumpThrough(h.pc)
	first, second := h.exits[0], h.exits[1]
	if second != nil {
		h.Mark(second)
		h.Inc(h.pc, instrSize)
	}
	if first != nil {
		h.Mark(first)
	}
	if first == nil && second == nil {
		h.NeverReturns()
	} else {
		h.exit()
	}
}

// rare returns the label that leaves this instruction to Go.
func (h *threader) rare() *vasm.Label {
	exit := &h.exits[h.at/instrSize]
	if *exit == nil {
		*exit = h.Label()
	}
	return *exit
}

func (h *threader) number(arg int) vasm.Reg { return h.LoadUint32(h.pc.At(h.at + argsField + 4*arg)) }
func (h *threader) arg(i int) vasm.Mem      { return h.cells.Index(h.number(i), 1) }
func (h *threader) dst() vasm.Mem           { return h.cells.Index(h.LoadUint32(h.pc.At(h.at+dstField)), 1) }

func (h *threader) isForwarded(arg int) bool { return h.forwarded>>arg&1 == 1 }

// operand returns the lanes of a cell, shared out among so many vectors.
func (h *threader) operand(arg int, t vasm.Type, vectors int) []vasm.Vec {
	if h.isForwarded(arg) {
		return h.acc[:vectors]
	}
	return h.loadLanes(t, h.arg(arg), vectors)
}

// integer returns the first bytes of a cell, with anything above the element's own.
func (h *threader) integer(arg int) vasm.Reg {
	if h.isForwarded(arg) {
		return h.LowInt(h.acc[0])
	}
	return h.LoadInt(h.arg(arg))
}

func (h *threader) loadLanes(t vasm.Type, from vasm.Mem, vectors int) (v []vasm.Vec) {
	bytes := cell.Lanes * t.Size() / vectors
	for i := range vectors {
		v = append(v, h.LoadLow(bytes, from.Plus(i*bytes)))
	}
	return v
}

func (h *threader) storeLanes(t vasm.Type, to vasm.Mem, v []vasm.Vec) {
	bytes := cell.Lanes * t.Size() / len(v)
	for i := range v {
		h.StoreLow(bytes, to.Plus(i*bytes), v[i])
	}
}

func (h *threader) leave(v []vasm.Vec) {
	for i := range v {
		h.Set(h.acc[i], v[i])
	}
}

// result puts v in the accumulator and in Dst.
func (h *threader) result(t vasm.Type, v []vasm.Vec) {
	h.leave(v)
	v = h.acc[:len(v)]
	if len(v) == 1 && t.Size() < 4 {
		t = vasm.U32 // all of the cell, so that a wider load need not wait for two stores
	}
	h.storeLanes(t, h.dst(), v)
}

func (h *threader) apply(l *loop) {
	a := &assembler{Func: h.Func, loop: l}
	a.steps = schedule(l.result, a.resolve)
	vectors := vectorsOfCell(h.Target, l.widest())
	operands := map[*node][]vasm.Vec{}
	for _, p := range l.params {
		operands[p] = h.operand(p.param-1, p.t, vectors)
	}
	if l.takesNearAngle {
		h.needNearAngle(l.params[0].t, operands[l.params[0]])
	}
	h.result(l.result.t, a.compute(vectors, func(p *node, i int) vasm.Vec { return operands[p][i] }))
}

// widest returns the widest type that a loop computes in.
func (l *loop) widest() vasm.Type {
	return slices.MaxFunc(schedule(l.result, portable), func(a, b *node) int { return a.t.Size() - b.t.Size() }).t
}

func (h *threader) needNearAngle(t vasm.Type, angles []vasm.Vec) {
	for _, angle := range angles {
		size := h.And(angle, h.Const(t, 1<<(t.Bits()-1)-1))
		h.JumpIfAny(h.Compare(t, vasm.GT, size, h.Const(t, vasm.FloatBits(t, nearAngle))), h.rare())
	}
}

func (h *threader) move(t vasm.Type) { h.result(t, h.operand(0, t, vectorsOfCell(h.Target, t))) }

func (h *threader) spread(t vasm.Type, from vasm.Mem) {
	h.result(t, slices.Repeat([]vasm.Vec{h.Broadcast(t, from)}, vectorsOfCell(h.Target, t)))
}

func (h *threader) pack(t vasm.Type) {
	var v []vasm.Vec
	lanes := []vasm.Mem{h.arg(0), h.arg(1), h.arg(2), h.arg(3)}
	for part := range slices.Chunk(lanes, h.Lanes(t)) {
		v = append(v, h.LoadLanes(t, part...))
	}
	h.result(t, v)
}

// locate returns the address that a cell.Access gives.
func (h *threader) locate(access vasm.Mem, terms int) vasm.Mem {
	address := h.LoadInt(access)
	for i := range terms {
		term, index := access.Plus(accessSize+i*termSize), h.integer(i)
		h.AndInt(index, h.IntAt(term.Plus(maskField)))
		h.JumpIfAbove(index, h.IntAt(term.Plus(limitField)), h.rare())
		h.MulInt(index, h.IntAt(term.Plus(strideField)))
		if i == terms-1 {
			return address.Index(index, 1)
		}
		h.Inc(address, index)
	}
	return address.At(0)
}

func (h *threader) load(t vasm.Type, terms int) { h.spread(t, h.locate(h.arg(cell.Last), terms)) }

func (h *threader) loadStrip(t vasm.Type, terms int) {
	h.result(t, h.loadLanes(t, h.locate(h.arg(cell.Last), terms), vectorsOfCell(h.Target, t)))
}

func (h *threader) store(t vasm.Type, terms int) {
	to, v := h.locate(h.dst(), terms), h.acc[0]
	if !h.isForwarded(cell.Last) {
		v = h.LoadLow(t.Size(), h.arg(cell.Last))
	}
	h.StoreLow(t.Size(), to, v)
}

func (h *threader) storeStrip(t vasm.Type, terms int) {
	h.storeLanes(t, h.locate(h.dst(), terms), h.operand(cell.Last, t, vectorsOfCell(h.Target, t)))
}

// jumpUnless writes a jump that is taken unless test goes to the label that it is given.
func (h *threader) jumpUnless(test func(stay *vasm.Label)) {
	stay, poll := h.Label(), h.Label()
	test(stay)
	target := h.number(cell.Last)
	h.ShiftIntLeft(target, instrShift)
	h.SetInt(h.pc, h.Address(h.code.Index(target, 1)))
	h.CountDown(h.jumps, poll)
	h.JumpThrough(h.pc)
	h.Mark(poll)
	h.exit()
	h.Return()
	h.Mark(stay)
}

func (h *threader) jump() { h.jumpUnless(func(*vasm.Label) {}) }

func (h *threader) jumpIf() {
	h.jumpUnless(func(stay *vasm.Label) {
		value := h.integer(0)
		h.AndInt(value, h.number(2))
		h.JumpIf(value, vasm.NE, h.number(1), stay)
	})
}

func (h *threader) count(t vasm.Type) {
	t = t.Signed()
	dst, vectors := h.dst(), vectorsOfCell(h.Target, t)
	sum := h.Add(t, h.loadLanes(t, dst, vectors)[0], h.operand(0, t, vectors)[0])
	h.storeLanes(t, dst, slices.Repeat([]vasm.Vec{sum}, vectors))
	h.jumpUnless(func(stay *vasm.Label) {
		isLess := h.Compare(t, vasm.LT, sum, h.operand(1, t, vectors)[0])
		h.JumpIf(h.LowInt(vasm.Vec(isLess)), vasm.EQ, 0, stay)
	})
}

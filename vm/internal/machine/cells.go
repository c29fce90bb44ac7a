package machine

import (
	"unsafe"

	"github.com/amber/amber/internal/kernel/cell"
)

// runsPerPoll bounds how long interpret runs before its caller can notice cancellation.
const runsPerPoll = 1 << 10

// runCells runs some instructions from pc on, and returns the position of the next. It stops at a call or a copy.
func (c *Code) runCells(m *memory, pc int) int {
	if c.Handlers != nil {
		pc = c.Handlers.Run(c.Instrs, pc, m.cells)
		if in := &c.Instrs[pc]; in.Op == cell.Apply {
			c.apply(c.Instrs[pc:pc+1], m.cells)
			return pc + 1
		}
		return c.interpret(m, pc, 1)
	}
	return c.interpret(m, pc, runsPerPoll)
}

// apply runs the pointwise ops that some code starts with, and returns their number.
func (c *Code) apply(code []cell.Instr, cells unsafe.Pointer) int {
	for i := range code {
		in := &code[i]
		if in.Op != cell.Apply {
			return i
		}
		loop, dst := &c.Loops[in.Args[cell.Last]], unsafe.Add(cells, in.Dst)
		loop.Run(dst, unsafe.Add(cells, in.Args[0]), unsafe.Add(cells, in.Args[1]), unsafe.Add(cells, in.Args[2]), loop.Lanes)
		if loop.Spread > 0 {
			spread(dst, dst, loop.Spread)
		}
	}
	return len(code)
}

// interpret is the portable twin of the handlers. It runs at most so many instructions, or runs of pointwise ops.
func (c *Code) interpret(m *memory, pc, most int) int {
	cells := m.cells
	for range most {
		in := &c.Instrs[pc]
		pc++
		dst, first, size := unsafe.Add(cells, in.Dst), unsafe.Add(cells, in.Args[0]), int(in.Size)
		switch in.Op {
		case cell.Apply:
			pc += c.apply(c.Instrs[pc-1:], cells) - 1
		case cell.Move:
			copy(bytesAt(dst, cell.Lanes*size), bytesAt(first, cell.Lanes*size))
		case cell.Spread:
			spread(dst, first, size)
		case cell.Pack:
			var strip [cell.Lanes * 8]byte // Dst may be among the operands
			for lane, arg := range in.Args {
				copy(strip[lane*size:], bytesAt(unsafe.Add(cells, arg), size))
			}
			copy(bytesAt(dst, cell.Lanes*size), strip[:])
		case cell.Load:
			spread(dst, unsafe.Pointer(&m.bytes(c.accessed(m, in.Args[cell.Last]))[0]), size)
		case cell.LoadStrip:
			copy(bytesAt(dst, cell.Lanes*size), m.bytes(c.accessed(m, in.Args[cell.Last])))
		case cell.Store, cell.StoreStrip:
			m.write(c.accessed(m, in.Dst), bytesAt(unsafe.Add(cells, in.Args[cell.Last]), cell.Lanes*size))
		case cell.Jump, cell.JumpIf, cell.Count:
			if jumps(in, cells) {
				pc = int(in.Args[cell.Last])
			}
		default:
			return pc - 1
		}
	}
	return pc
}

func (c *Code) accessed(m *memory, access int32) *Buffer {
	return &c.Accesses[at[cell.Access](m.cells, access).Number].Buffer
}

// jumps runs a jump, and reports whether it is taken.
func jumps(in *cell.Instr, cells unsafe.Pointer) bool {
	switch {
	case in.Op == cell.JumpIf:
		return *at[int32](cells, in.Args[0])&in.Args[2] == in.Args[1]
	case in.Op == cell.Count && in.Size == 4:
		return count[int32](in, cells)
	case in.Op == cell.Count:
		return count[int64](in, cells)
	}
	return true
}

func count[T int32 | int64](in *cell.Instr, cells unsafe.Pointer) bool {
	sum := *at[T](cells, in.Dst) + *at[T](cells, in.Args[0])
	*at[[cell.Lanes]T](cells, in.Dst) = [...]T{sum, sum, sum, sum}
	return sum < *at[T](cells, in.Args[1])
}

// spread sets every lane of dst to the element at src.
func spread(dst, src unsafe.Pointer, size int) {
	switch size {
	case 1:
		fill[uint8](dst, src)
	case 2:
		fill[uint16](dst, src)
	case 4:
		fill[uint32](dst, src)
	case 8:
		fill[uint64](dst, src)
	default:
		fill[[2]uint64](dst, src)
	}
}

func fill[T any](dst, src unsafe.Pointer) {
	lanes, x := (*[cell.Lanes]T)(dst), *(*T)(src)
	lanes[0], lanes[1], lanes[2], lanes[3] = x, x, x, x
}

func bytesAt(p unsafe.Pointer, n int) []byte { return unsafe.Slice((*byte)(p), n) }

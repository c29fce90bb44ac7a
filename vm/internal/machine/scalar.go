package machine

import (
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
)

// jumpsPerPoll bounds how long a loop of scalars runs before its caller can notice cancellation.
const jumpsPerPoll = 1 << 10

func get[T any](cells unsafe.Pointer, cell int32) T { return *(*T)(unsafe.Add(cells, cell)) }

func put[T any](cells unsafe.Pointer, cell int32, value T) { *(*T)(unsafe.Add(cells, cell)) = value }

// scalars runs from pc until it meets an instruction that is not a scalar one, and returns where that is.
func (c *Code) scalars(bases [][]byte, pc int) int {
	code, cells := c.Instrs, raw.Pointer(bases[CellBase])
	for jumps := 0; ; {
		in := &code[pc]
		pc++
		var result uint64
		switch in.Op {
		case OpJump:
			pc = int(in.Arg)
			if jumps++; jumps == jumpsPerPoll {
				return pc
			}
			continue
		case OpCount:
			count := get[uint64](cells, in.Dst) + get[uint64](cells, in.C)
			put(cells, in.Dst, count)
			if int64(count<<(in.Shift&63)) < int64(in.top(cells, in.B)) {
				pc = int(in.Arg)
				if jumps++; jumps == jumpsPerPoll {
					return pc
				}
			}
			continue
		case OpJumpUnless:
			if get[byte](cells, in.A) == 0 {
				pc = int(in.Arg)
			}
			continue
		case OpJumpIfCase:
			if in.unsigned(cells, in.A) == uint64(in.B) {
				pc = int(in.Arg)
			}
			continue
		case OpFloats32:
			pc += floats[float32](&code[pc], cells)
			continue
		case OpFloats64:
			pc += floats[float64](&code[pc], cells)
			continue
		case OpCopy32:
			*(*[4]byte)(c.Copies[in.Arg].To.in(bases)) = [4]byte(c.Copies[in.Arg].From.in(bases))
			continue
		case OpCopy64:
			*(*[8]byte)(c.Copies[in.Arg].To.in(bases)) = [8]byte(c.Copies[in.Arg].From.in(bases))
			continue
		case OpMove:
			result = get[uint64](cells, in.A)
		case OpSelect:
			if result = get[uint64](cells, in.B); get[byte](cells, in.A) == 0 {
				result = get[uint64](cells, in.C)
			}
		case OpAddInt:
			result = get[uint64](cells, in.A) + get[uint64](cells, in.B)
		case OpSubInt:
			result = get[uint64](cells, in.A) - get[uint64](cells, in.B)
		case OpMulInt:
			result = get[uint64](cells, in.A) * get[uint64](cells, in.B)
		case OpAnd:
			result = get[uint64](cells, in.A) & get[uint64](cells, in.B)
		case OpOr:
			result = get[uint64](cells, in.A) | get[uint64](cells, in.B)
		case OpXor:
			result = get[uint64](cells, in.A) ^ get[uint64](cells, in.B)
		case OpShiftLeft:
			result = get[uint64](cells, in.A) << in.unsigned(cells, in.B)
		case OpShiftRightLogical:
			result = in.unsigned(cells, in.A) >> in.unsigned(cells, in.B)
		case OpEqual:
			result = truth(in.top(cells, in.A) == in.top(cells, in.B))
		case OpNotEqual:
			result = truth(in.top(cells, in.A) != in.top(cells, in.B))
		case OpLess:
			result = truth(int64(in.top(cells, in.A)) < int64(in.top(cells, in.B)))
		case OpLessOrEqual:
			result = truth(int64(in.top(cells, in.A)) <= int64(in.top(cells, in.B)))
		case OpLessUnsigned:
			result = truth(in.top(cells, in.A) < in.top(cells, in.B))
		case OpLessOrEqualUnsigned:
			result = truth(in.top(cells, in.A) <= in.top(cells, in.B))
		default:
			return pc - 1
		}
		put(cells, in.Dst, result)
	}
}

// top moves an integer to the top of a word, where integers of every width compare alike.
func (in *Instr) top(cells unsafe.Pointer, cell int32) uint64 {
	return get[uint64](cells, cell) << (in.Shift & 63)
}

func (in *Instr) unsigned(cells unsafe.Pointer, cell int32) uint64 {
	return in.top(cells, cell) >> (in.Shift & 63)
}

func truth(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}

// floats runs a run of float instructions and returns its length. OpEnd ends the last one.
//
//nolint:unconvert // converting a product keeps the compiler from fusing it, which it would do on some machines only
func floats[T float32 | float64](first *Instr, cells unsafe.Pointer) int {
	var acc T
	for in := first; ; in = (*Instr)(unsafe.Add(unsafe.Pointer(in), unsafe.Sizeof(*in))) {
		if in.Load {
			acc = get[T](cells, in.A)
		}
		switch in.Op {
		case OpStore:
		case OpNeg:
			acc = -acc
		case OpAdd:
			acc += get[T](cells, in.B)
		case OpSub:
			acc -= get[T](cells, in.B)
		case OpSubFrom:
			acc = get[T](cells, in.B) - acc
		case OpMul:
			acc *= get[T](cells, in.B)
		case OpDiv:
			acc /= get[T](cells, in.B)
		case OpDivInto:
			acc = get[T](cells, in.B) / acc
		case OpMulAdd:
			acc = T(acc*get[T](cells, in.B)) + get[T](cells, in.C)
		case OpMulSub:
			acc = T(acc*get[T](cells, in.B)) - get[T](cells, in.C)
		case OpMulSubFrom:
			acc = get[T](cells, in.C) - T(acc*get[T](cells, in.B))
		case OpMulMul:
			acc = acc * get[T](cells, in.B) * get[T](cells, in.C)
		case OpDivAdd:
			acc = acc/get[T](cells, in.B) + get[T](cells, in.C)
		case OpDivSub:
			acc = acc/get[T](cells, in.B) - get[T](cells, in.C)
		case OpDivSubFrom:
			acc = get[T](cells, in.C) - acc/get[T](cells, in.B)
		case OpAddProduct:
			acc += T(get[T](cells, in.B) * get[T](cells, in.C))
		case OpSubProduct:
			acc -= T(get[T](cells, in.B) * get[T](cells, in.C))
		default:
			return int((uintptr(unsafe.Pointer(in)) - uintptr(unsafe.Pointer(first))) / unsafe.Sizeof(*in))
		}
		put(cells, in.Dst, acc)
	}
}

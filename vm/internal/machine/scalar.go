package machine

import "unsafe"

// jumpsPerPoll bounds how long a loop of scalars runs before its caller can notice cancellation.
const jumpsPerPoll = 1 << 10

func get[T any](cells unsafe.Pointer, cell int32) T { return *(*T)(unsafe.Add(cells, cell)) }

func put[T any](cells unsafe.Pointer, cell int32, value T) { *(*T)(unsafe.Add(cells, cell)) = value }

// scalars runs from pc until it meets an instruction that is not a scalar one, and returns where that is.
func scalars(code []Instr, pc int, cells unsafe.Pointer) int {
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
			if in.top(cells, in.A)>>(in.Shift&63) == uint64(in.B) {
				pc = int(in.Arg)
			}
			continue
		case OpFloats32:
			pc += floats[float32](&code[pc], cells)
			continue
		case OpFloats64:
			pc += floats[float64](&code[pc], cells)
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

func truth(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}

// floats runs a run of float instructions and returns its length. OpEnd ends the last one.
func floats[T float32 | float64](first *Instr, cells unsafe.Pointer) int {
	var acc T
	for in := first; ; in = (*Instr)(unsafe.Add(unsafe.Pointer(in), unsafe.Sizeof(*in))) {
		// The conversions keep the compiler from fusing, which it would do on some machines only.
		switch in.Op {
		case OpMoveFloat:
			acc = get[T](cells, in.A)
		case OpNeg:
			acc = -get[T](cells, in.A)
		case OpAdd:
			acc = get[T](cells, in.A) + get[T](cells, in.B)
		case OpAccAdd:
			acc += get[T](cells, in.B)
		case OpSub:
			acc = get[T](cells, in.A) - get[T](cells, in.B)
		case OpAccSub:
			acc -= get[T](cells, in.B)
		case OpSubAcc:
			acc = get[T](cells, in.A) - acc
		case OpMul:
			acc = get[T](cells, in.A) * get[T](cells, in.B)
		case OpAccMul:
			acc *= get[T](cells, in.B)
		case OpDiv:
			acc = get[T](cells, in.A) / get[T](cells, in.B)
		case OpAccDiv:
			acc /= get[T](cells, in.B)
		case OpDivAcc:
			acc = get[T](cells, in.A) / acc
		case OpMulAdd:
			acc = T(get[T](cells, in.A)*get[T](cells, in.B)) + get[T](cells, in.C)
		case OpAccMulAdd:
			acc = T(acc*get[T](cells, in.B)) + get[T](cells, in.C)
		case OpMulAddAcc:
			acc += T(get[T](cells, in.A) * get[T](cells, in.B))
		case OpMulSub:
			acc = get[T](cells, in.C) - T(get[T](cells, in.A)*get[T](cells, in.B))
		case OpAccMulSub:
			acc = get[T](cells, in.C) - T(acc*get[T](cells, in.B))
		case OpMulSubAcc:
			acc -= T(get[T](cells, in.A) * get[T](cells, in.B))
		default:
			return int((uintptr(unsafe.Pointer(in)) - uintptr(unsafe.Pointer(first))) / unsafe.Sizeof(*in))
		}
		put(cells, in.Dst, acc)
	}
}

package cell

import (
	"sync"
	"unsafe"
)

// A Form is a kind of instruction, with the places that its operands come from.
//
// Reading a cell just after writing it takes three times as long as an addition. So a handler
// also leaves its result in the accumulator, a CPU register, and the next may take it from there.
type Form struct {
	Kind
	// Forwarded has bit i set if Args[i] is taken from the accumulator.
	Forwarded uint8
}

// A Handler describes the code for one form.
type Handler struct {
	Form
	// Leaves is set if the accumulator holds Dst afterwards.
	Leaves bool
	// Commutes is set if Args[0] and Args[1] may change places.
	Commutes bool
}

// Handlers is the threaded code for one instruction set.
type Handlers struct {
	// Singles starts with the Common forms.
	Singles []Handler
	// Common counts the forms that have handlers for pairs of them, which save a jump.
	Common int
	// Addresses has the handler that returns, then one for each of Singles, and then
	// a square matrix with one for each pair, by its first form and its second, or 0.
	Addresses []uintptr
	// Enter runs code from the instruction at start, having loaded the accumulator from last.
	// It returns with the address of an instruction that has yet to run at the start of cells.
	Enter func(code, start, cells, last unsafe.Pointer)

	once    sync.Once
	numbers map[Form]int
}

// Link gives each instruction its handler. It may exchange operands that commute.
func (h *Handlers) Link(code []Instr) {
	h.once.Do(func() {
		h.numbers = make(map[Form]int, len(h.Singles))
		for number, single := range h.Singles {
			h.numbers[single.Form] = number
		}
	})
	isTarget := make([]bool, len(code))
	for _, in := range code {
		if in.Op.IsJump() {
			isTarget[in.Args[Last]] = true
		}
	}
	previous := none
	for pc := range code {
		in, accumulated := &code[pc], int32(none)
		if previous != none && h.Singles[previous].Leaves && !isTarget[pc] {
			accumulated = code[pc-1].Dst
		}
		number := h.choose(in, accumulated)
		in.Handler = h.Addresses[1+number]
		// The second of a pair keeps a handler of its own, for when the code is entered there.
		if pair := h.pair(previous, number); pair != 0 {
			code[pc-1].Handler = pair
		}
		previous = number
	}
}

// none stands for no form, and for no cell.
const none = -1

// choose returns the form that takes the most operands from the accumulator, which holds the given cell.
func (h *Handlers) choose(in *Instr, accumulated int32) int {
	plain, exists := h.numbers[Form{Kind: in.Kind}]
	if !exists {
		return none
	}
	if h.Singles[plain].Commutes && in.Args[1] == accumulated {
		in.Args[0], in.Args[1] = in.Args[1], in.Args[0]
	}
	var matching uint8
	for i, arg := range in.Args {
		if arg == accumulated {
			matching |= 1 << i
		}
	}
	for subset := matching; subset != 0; subset = (subset - 1) & matching {
		if number, exists := h.numbers[Form{in.Kind, subset}]; exists {
			return number
		}
	}
	return plain
}

func (h *Handlers) pair(first, second int) uintptr {
	if first == none || second == none || max(first, second) >= h.Common {
		return 0
	}
	return h.Addresses[1+len(h.Singles)+first*h.Common+second]
}

// Run runs linked code from pc, and returns the position of the first instruction that it leaves to its caller.
// It does so now and then in any loop, so that the caller can poll.
func (h *Handlers) Run(code []Instr, pc int, cells unsafe.Pointer) int {
	first, last := unsafe.Pointer(&code[0]), cells
	if pc > 0 {
		last = unsafe.Add(cells, code[pc-1].Dst)
	}
	h.Enter(first, unsafe.Pointer(&code[pc]), cells, last)
	return int((*(*uintptr)(cells) - uintptr(first)) / unsafe.Sizeof(Instr{}))
}

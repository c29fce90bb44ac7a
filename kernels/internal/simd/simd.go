// Package simd holds the vector loops of the kernels: pointwise ops, row
// reductions, scatters of rows, block transposes, shuffles, the butterflies of
// Fourier transforms and plane rotations.
//
// Package gen describes each loop once and generates its AVX-512, AVX2 and NEON
// assembly. Every loop has a portable twin that gives the same bits, NaN payloads
// aside. Loops take any count and any alignment of their vectors, and touch
// no memory outside their operands. They check no bounds: the caller does.
//
// Arithmetic, square roots and conversions are correctly rounded. The other
// functions keep within these errors, in units in the last place:
//
//	atan2, cbrt           0.501
//	f32 pow               0.51
//	exp, f64 pow          1
//	log, log1p            1.5
//	expm1, erf, sin, cos  2
//	tanh, logistic        2.5
//	tan                   3.5
package simd

//go:generate go run ./gen

import (
	"sync"
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// A Loop applies a pointwise op to n elements. Its operands come in the op's
// order, and those it lacks are ignored. dst may equal an operand whose elements
// have the same size, and overlaps no other.
type Loop func(dst, a, b, c unsafe.Pointer, n int)

// These ops exist only as loops: each stands for a few ops of the IR.
const (
	OpFill       ir.Op = 0x8000 + iota // a, which is a scalar; for every type of up to 8 bytes
	OpMulAdd                           // a*b + c, rounded once
	OpMulSub                           // a*b - c, rounded once
	OpNegMulAdd                        // c - a*b, rounded once
	OpClamp                            // min(max(a, b), c), for scalar b and c
	OpRotateLeft                       // a rotated by b, modulo the width
	OpRoundTo                          // a converted to Key.To and back
	OpDot                              // for reductions only: the sum of a*b
	OpFormula                          // plus its place in formula.All
)

// Name returns the name of an op of the IR, or of one of those above.
func Name(op ir.Op) string {
	if op < OpFill {
		return op.String()
	}
	return [...]string{"fill", "mul_add", "mul_sub", "neg_mul_add", "clamp", "rotate_left", "round_to", "dot"}[op-OpFill]
}

// Scalars is the set of operands that point to one element, which stands for all n.
type Scalars uint8

// The bit of operand i is 1<<i.
const (
	ScalarA Scalars = 1 << iota
	ScalarB
	ScalarC
)

// A Key names a loop. Fields that the op has no use for are zero.
type Key struct {
	Op        ir.Op
	Type      tensor.DType // of the operands; for select, of the choices
	Scalars   Scalars
	Direction ir.Direction // of compare, in which NaN is unordered
	To        tensor.DType // of convert and OpRoundTo
}

// Lookup returns the loop for key, or nil if there is none. Which loops exist
// does not depend on isa. It searches, so call it when planning.
func Lookup(isa kernel.ISA, key Key) Loop {
	e := find(key)
	if e == nil {
		return nil
	}
	loop := tableOf(isa).loops[e.loop]
	switch far := farFunction(key.Op); {
	case e.swapped:
		return func(dst, a, b, c unsafe.Pointer, n int) { loop(dst, b, a, c, n) }
	case far != nil && key.Type == tensor.F32:
		return anyAngle[float32](isa, key.Type, loop, far)
	case far != nil:
		return anyAngle[float64](isa, key.Type, loop, far)
	}
	return loop
}

// Routine returns the number by which package threaded knows the loop for key, or 0 if there is none.
// If isMirrored is set, that is the loop that takes a and b in the other order.
func Routine(key Key) (number uint16, isMirrored bool) {
	e := find(key)
	if e == nil {
		return 0, false
	}
	return e.loop + 1, e.swapped
}

// Exists reports whether there is a loop for key.
func Exists(key Key) bool { return find(key) != nil }

func find(key Key) *entry {
	if key.Op == OpFill || key.Op == ir.OpSelect {
		key.Type = unsignedOfSize[key.Type.Size()]
	}
	return entries()[key.code()]
}

// code returns a number that only this key has, which is quicker to hash.
func (k Key) code() uint64 {
	return uint64(k.Op)<<32 | uint64(k.Type)<<24 | uint64(k.To)<<16 | uint64(k.Direction)<<8 | uint64(k.Scalars)
}

var entries = sync.OnceValue(func() map[uint64]*entry {
	byCode := make(map[uint64]*entry, len(index))
	for i := range index {
		byCode[index[i].key.code()] = &index[i]
	}
	return byCode
})

var unsignedOfSize = [17]tensor.DType{1: tensor.U8, 2: tensor.U16, 4: tensor.U32, 8: tensor.U64}

// An entry says which of a table's loops serves a key, and whether a and b change places first.
type entry struct {
	key     Key
	loop    uint16
	swapped bool
}

// A table holds the functions of one instruction set.
type table struct {
	bytes       int // of a vector
	loops       []Loop
	reductions  []Reduction   // in the order of reductionKeys
	scatters    []Scatter     // in the order of scatterKeys
	transposes  []Transpose   // of 1, 2, 4 and 8 bytes
	butterflies []Butterflies // by radix
	rotate      Rotate
	prefetch    Prefetch

	shuffleBytes, shuffleWords func(dst, src, moves, patterns unsafe.Pointer, n int)
}

var tablePortable = table{
	loops: portableLoops, reductions: portableReductions, scatters: portableScatters, transposes: portableTransposes, rotate: rotate,
}

func tableOf(isa kernel.ISA) *table {
	if t := assembly[isa]; t != nil {
		return t
	}
	return &tablePortable
}

// Package rng holds the kernel of rng_bits: the counter-based generators of
// Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", with their
// output laid out as XLA does.
package rng

import (
	"math/bits"
	"slices"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

const blocksPerTask = 2048

// A generator turns blocks, each from one value of the counter, into the words of the result.
type generator struct {
	blocks int
	fill   func(words []uint32, state []uint64, first, end int)
}

// Bits binds rng_bits. An element of 64 bits takes two words, and any other the low bits of one.
func Bits(_ *kernel.Env, op *kernel.Op) kernel.Kernel {
	a, result := op.Instr.Attrs.(*ir.RNGBits), op.Instr.Results[1].Type
	count := result.Len() * kernel.CeilDiv(result.DType.Size(), 4)
	g := philoxWords(count)
	if a.Algorithm == ir.ThreeFry {
		g = threeFryWords(result)
	}
	k := kernel.Kernel{Name: "rng_bits " + a.Algorithm.Names()[a.Algorithm]}
	narrow := result.DType.Size() < 4
	if narrow {
		k.Shared = 4 * count
	}
	task := func(t *kernel.Thread, i int) {
		words := t.Out[1]
		if narrow {
			words = t.Shared
		}
		g.fill(raw.As[uint32](words)[:count], raw.As[uint64](t.In[0]), i*blocksPerTask, min(g.blocks, (i+1)*blocksPerTask))
	}
	truncate := func(t *kernel.Thread, i int) {
		truncate(result.DType, t.Out[1], raw.As[uint32](t.Shared), i*blocksPerTask, min(count, (i+1)*blocksPerTask))
	}
	k.Run = func(t *kernel.Thread) {
		t.Parallel(kernel.CeilDiv(g.blocks, blocksPerTask), task)
		if narrow {
			t.Parallel(kernel.CeilDiv(count, blocksPerTask), truncate)
		}
		state, next := raw.As[uint64](t.In[0]), raw.As[uint64](t.Out[0])
		low, carry := bits.Add64(state[1], uint64(g.blocks), 0)
		next[0], next[1] = state[0], low
		if op.Instr.Args[0].Len() == 3 {
			next[2] = state[2] + carry
		}
	}
	return k
}

func truncate(dtype tensor.DType, out []byte, words []uint32, first, end int) {
	for i := first; i < end; i++ {
		scalar.Put(dtype, out, i, uint64(scalar.Int(dtype, uint64(words[i]))))
	}
}

// threeFryWords sends the two words of a block to neighbours along one axis: the
// first of even size, or else the longest. For 64 bits they are one element.
func threeFryWords(result ir.Type) generator {
	shape := result.Shape
	if result.DType.Size() == 8 || len(shape) == 0 {
		shape = []int{result.Len() * kernel.CeilDiv(result.DType.Size(), 4)}
	}
	axis := slices.IndexFunc(shape, func(size int) bool { return size%2 == 0 })
	if axis < 0 {
		axis = slices.Index(shape, slices.Max(shape))
	}
	size, pairs, inner := shape[axis], kernel.CeilDiv(shape[axis], 2), ir.Product(shape[axis+1:])
	return generator{ir.Product(shape[:axis]) * pairs * inner, func(words []uint32, state []uint64, first, end int) {
		column, pair := first%inner, first/inner%pairs
		at := (first/inner/pairs*size+2*pair)*inner + column
		for block := first; block < end; block++ {
			x, y := threeFry(state[0], state[1]+uint64(block))
			words[at] = x
			second := 2*pair+1 < size
			if second {
				words[at+inner] = y
			}
			if at, column = at+1, column+1; column < inner {
				continue
			}
			if second {
				at += inner
			}
			if column, pair = 0, pair+1; pair == pairs {
				pair = 0
			}
		}
	}}
}

// threeFry is Threefry-2x32 with 20 rounds.
func threeFry(key, counter uint64) (x, y uint32) {
	k0, k1 := uint32(key), uint32(key>>32)
	k2 := k0 ^ k1 ^ 0x1BD11BDA
	x, y = uint32(counter)+k0, uint32(counter>>32)+k1
	round := func(rotation int) {
		x += y
		y = bits.RotateLeft32(y, rotation) ^ x
	}
	for group := uint32(1); group <= 5; group++ {
		if group%2 == 1 {
			round(13)
			round(15)
			round(26)
			round(6)
		} else {
			round(17)
			round(29)
			round(16)
			round(24)
		}
		k0, k1, k2 = k1, k2, k0
		x, y = x+k0, y+k1+group
	}
	return x, y
}

// philoxWords lays blocks end to end. In a state of two words, the key is also the counter's high half.
func philoxWords(count int) generator {
	return generator{kernel.CeilDiv(count, 4), func(words []uint32, state []uint64, first, end int) {
		high := state[2%len(state)]
		for block := first; block < end; block++ {
			low, carry := bits.Add64(state[1], uint64(block), 0)
			out := philox(state[0], low, high+carry)
			copy(words[4*block:], out[:])
		}
	}}
}

// philox is Philox-4x32 with 10 rounds.
func philox(key, low, high uint64) [4]uint32 {
	k0, k1 := uint32(key), uint32(key>>32)
	a, b, c, d := uint32(low), uint32(low>>32), uint32(high), uint32(high>>32)
	for range 10 {
		p, q := uint64(a)*0xD2511F53, uint64(c)*0xCD9E8D57
		a, b, c, d = uint32(q>>32)^b^k0, uint32(q), uint32(p>>32)^d^k1, uint32(p)
		k0, k1 = k0+0x9E3779B9, k1+0xBB67AE85
	}
	return [4]uint32{a, b, c, d}
}

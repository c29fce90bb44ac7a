package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/amber/amber/kernels/internal/vasm"
)

// A node is one step in the description of an element. It knows how to say
// itself in Go and in vector instructions, so the two cannot drift apart.
type node struct {
	t        vasm.Type // of the result, or for a comparison of what it compares
	operands []*node
	format   string // a Go expression, with a %s for each operand
	emit     emitter
	depth    int // of the longest chain of steps that ends here

	param  int  // 1, 2 or 3 if the node is that operand of the loop
	scalar bool // whether that operand is one element for all
	// These serve as well, in fewer instructions.
	avx2, avx512 *node
}

type emitter func(f *vasm.Func, x []vasm.Vec) vasm.Vec

// An operand is a *node, or a float64 or int that takes the type of its neighbour.
type operand any

func param(i int, t vasm.Type, scalar bool) *node {
	return &node{t: t, param: i + 1, scalar: scalar, format: "abc"[i:][:1]}
}

func (x *node) isConstant() bool { return len(x.operands) == 0 && x.param == 0 }

// constant returns the node of type t that has the given bits.
func constant(t vasm.Type, bits uint64) *node {
	bits &= math.MaxUint64 >> (64 - t.Bits())
	return &node{t: t, format: literal(t, bits), emit: func(f *vasm.Func, _ []vasm.Vec) vasm.Vec {
		if bits == 0 {
			return f.Zero()
		}
		return f.Const(t, bits)
	}}
}

// like returns y as a node of x's type.
func (x *node) like(y operand) *node {
	switch y := y.(type) {
	case float64:
		return constant(x.t, vasm.FloatBits(x.t, y))
	case int:
		if x.t.IsFloat() {
			return x.like(float64(y))
		}
		return constant(x.t, uint64(y))
	case uint64:
		return constant(x.t, y)
	}
	return y.(*node)
}

// step returns a node of x's type whose operands are x and the others.
func (x *node) step(format string, emit emitter, others ...operand) *node {
	n := &node{t: x.t, operands: []*node{x}, format: format, emit: emit}
	for _, y := range others {
		n.operands = append(n.operands, x.like(y))
	}
	for _, y := range n.operands {
		n.depth = max(n.depth, y.depth+1)
	}
	return n
}

func (x *node) typed(t vasm.Type) *node {
	x.t = t
	return x
}

// after returns x, but has y computed first, so that what y is made of leaves the registers.
func (x *node) after(y *node) *node {
	return x.step("%[1]s", func(_ *vasm.Func, v []vasm.Vec) vasm.Vec { return v[0] }, y)
}

// orOnAVX512 returns x, which AVX-512 computes as shortcut.
func (x *node) orOnAVX512(shortcut *node) *node {
	x.avx512 = shortcut
	return x
}

func (x *node) unary(format string, op func(*vasm.Func, vasm.Type, vasm.Vec) vasm.Vec) *node {
	return x.step(format, func(f *vasm.Func, v []vasm.Vec) vasm.Vec { return op(f, x.t, v[0]) })
}

func (x *node) binary(format string, op func(*vasm.Func, vasm.Type, vasm.Vec, vasm.Vec) vasm.Vec, y operand) *node {
	return x.step(format, func(f *vasm.Func, v []vasm.Vec) vasm.Vec { return op(f, x.t, v[0], v[1]) }, y)
}

func (x *node) add(y operand) *node { return x.binary("%s + %s", (*vasm.Func).Add, y) }
func (x *node) sub(y operand) *node { return x.binary("%s - %s", (*vasm.Func).Sub, y) }
func (x *node) max(y operand) *node { return x.binary("max(%s, %s)", (*vasm.Func).Max, y) }
func (x *node) min(y operand) *node { return x.binary("min(%s, %s)", (*vasm.Func).Min, y) }

// The conversions keep Go from fusing a product, or a quotient that it turns into one, with a later sum.
func (x *node) mul(y operand) *node { return x.binary(goType(x.t)+"(%s * %s)", (*vasm.Func).Mul, y) }
func (x *node) div(y operand) *node { return x.binary(goType(x.t)+"(%s / %s)", (*vasm.Func).Div, y) }

// atMost and atLeast are cheaper than min and max, for a limit other than zero.
func (x *node) atMost(limit float64) *node {
	return x.binary("min(%s, %s)", (*vasm.Func).AtMost, limit)
}

func (x *node) atLeast(limit float64) *node {
	return x.binary("max(%s, %s)", (*vasm.Func).AtLeast, limit)
}

func (x *node) fused(signs string, op func(*vasm.Func, vasm.Type, vasm.Vec, vasm.Vec, vasm.Vec) vasm.Vec, y, z operand) *node {
	name := map[vasm.Type]string{vasm.F32: "FMA32", vasm.F64: "math.FMA"}[x.t]
	return x.step(name+signs, func(f *vasm.Func, v []vasm.Vec) vasm.Vec { return op(f, x.t, v[0], v[1], v[2]) }, y, z)
}

func (x *node) mulAdd(y, z operand) *node { return x.fused("(%s, %s, %s)", (*vasm.Func).MulAdd, y, z) }
func (x *node) mulSub(y, z operand) *node { return x.fused("(%s, %s, -%s)", (*vasm.Func).MulSub, y, z) }

func (x *node) negMulAdd(y, z operand) *node {
	return x.fused("(-%s, %s, %s)", (*vasm.Func).NegMulAdd, y, z)
}

// exact applies a function of package math whose f64 result rounds to the right f32.
func (x *node) exact(name string, op func(*vasm.Func, vasm.Type, vasm.Vec) vasm.Vec) *node {
	if x.t == vasm.F32 {
		return x.unary("float32(math."+name+"(float64(%s)))", op)
	}
	return x.unary("math."+name+"(%s)", op)
}

func (x *node) sqrt() *node      { return x.exact("Sqrt", (*vasm.Func).Sqrt) }
func (x *node) floor() *node     { return x.exact("Floor", (*vasm.Func).Floor) }
func (x *node) ceil() *node      { return x.exact("Ceil", (*vasm.Func).Ceil) }
func (x *node) roundEven() *node { return x.exact("RoundToEven", (*vasm.Func).RoundEven) }

func (x *node) bitwise(format string, op func(*vasm.Func, vasm.Vec, vasm.Vec) vasm.Vec, y operand) *node {
	return x.step(format, func(f *vasm.Func, v []vasm.Vec) vasm.Vec { return op(f, v[0], v[1]) }, y)
}

func (x *node) and(y operand) *node { return x.bitwise("%s & %s", (*vasm.Func).And, y) }
func (x *node) or(y operand) *node  { return x.bitwise("%s | %s", (*vasm.Func).Or, y) }
func (x *node) xor(y operand) *node { return x.bitwise("%s ^ %s", (*vasm.Func).Xor, y) }

func (x *node) shiftLeft(n int) *node {
	return x.step(fmt.Sprintf("%%s << %d", n), func(f *vasm.Func, v []vasm.Vec) vasm.Vec { return f.ShiftLeft(x.t, v[0], n) })
}

func (x *node) shiftRight(n int) *node {
	return x.step(fmt.Sprintf("%%s >> %d", n), func(f *vasm.Func, v []vasm.Vec) vasm.Vec { return f.ShiftRight(x.t, v[0], n) })
}

func (x *node) shiftLeftBy(n operand) *node {
	return x.binary("%s << %s", (*vasm.Func).ShiftLeftBy, x.like(n).bits())
}

func (x *node) shiftRightBy(n operand) *node {
	return x.binary("%s >> %s", (*vasm.Func).ShiftRightBy, x.like(n).bits())
}

func (x *node) rotateLeftBy(n operand) *node {
	rotated := x.binary(fmt.Sprintf("bits.RotateLeft%d(%%s, int(%%s))", x.t.Bits()), (*vasm.Func).RotateLeftBy, n)
	// AVX2 has only shifts. As steps of their own, their counts can be computed before the loop.
	up := x.like(n).and(x.t.Bits() - 1)
	rotated.avx2 = x.shiftLeftBy(up).or(x.shiftRightBy(x.like(x.t.Bits()).sub(up)))
	return rotated
}

// is compares. Its result serves only to choose between values of x's size.
func (x *node) is(c vasm.Cond, y operand) *node {
	format := "%s " + [...]string{"==", "!=", "<", "<=", ">", ">="}[c] + " %s"
	return x.step(format, func(f *vasm.Func, v []vasm.Vec) vasm.Vec { return vasm.Vec(f.Compare(x.t, c, v[0], v[1])) }, y)
}

func (x *node) isNumber() *node {
	n := x.is(vasm.EQ, x)
	n.format = "!math.IsNaN(float64(%[1]s))"
	return n
}

// choose returns yes where the comparison x holds, and no elsewhere.
func (x *node) choose(yes, no operand) *node {
	t := x.like(yes).t
	return x.step("choose["+goType(t)+"](%s, %s, %s)", func(f *vasm.Func, v []vasm.Vec) vasm.Vec {
		return f.Select(t, vasm.Mask(v[0]), v[1], v[2])
	}, yes, no).typed(t)
}

// as returns the same bits in a type of the same size.
func (x *node) as(t vasm.Type) *node {
	format := goType(t) + "(%s)"
	switch {
	case t == x.t:
		return x
	case goType(t) == goType(x.t):
		format = "%s"
	case t.IsFloat():
		format = fmt.Sprintf("math.Float%dfrombits(%%s)", t.Bits())
	case x.t.IsFloat():
		format = fmt.Sprintf("math.Float%dbits(%%s)", t.Bits())
	}
	return x.step(format, func(_ *vasm.Func, v []vasm.Vec) vasm.Vec { return v[0] }).typed(t)
}

func (x *node) bits() *node { return x.as(x.t.Unsigned()) }

// to converts as [vasm.Func.Convert] does.
func (x *node) to(t vasm.Type) *node {
	format := goType(t) + "(%s)"
	switch {
	case t == x.t:
		return x
	case t == vasm.F16:
		format = "toHalf(%s)"
	case x.t == vasm.F16:
		format = "fromHalf(%s)"
	}
	return x.step(format, func(f *vasm.Func, v []vasm.Vec) vasm.Vec { return f.Convert(t, x.t, v[0]) }).typed(t)
}

// schedule lists the nodes that result needs, each after its operands.
func schedule(result *node, resolve func(*node) *node) []*node {
	var order []*node
	seen := map[*node]bool{}
	deepestFirst := func(a, b *node) int { return b.depth - a.depth } // so that fewer values wait in registers
	var visit func(*node)
	visit = func(n *node) {
		if n = resolve(n); !seen[n] {
			seen[n] = true
			for _, operand := range slices.SortedStableFunc(slices.Values(n.operands), deepestFirst) {
				visit(operand)
			}
			order = append(order, n)
		}
	}
	visit(result)
	return order
}

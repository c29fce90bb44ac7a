package generate

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// These are loops with little work in each trip, as JAX writes them. They run on the scalar machine.
func loopMakers() []maker {
	// Inside another loop they would take too long op by op.
	outermost := func(make func(*generator) []*ir.Value) func(*generator, *ir.Value) []*ir.Value {
		return func(g *generator, _ *ir.Value) []*ir.Value {
			if g.depth > 0 {
				return nil
			}
			return make(g)
		}
	}
	return []maker{
		{weight: 4, make: outermost((*generator).scalarScan)},
		{weight: 2, make: outermost((*generator).nestedScan)},
		{weight: 2, make: outermost((*generator).tableFill)},
		{weight: 4, make: outermost((*generator).smallState)},
		{weight: 1, make: outermost((*generator).recurrentLayer)},
		{weight: 2, make: outermost((*generator).sampler), amberOnly: true},
	}
}

// trips returns a count that is mostly too great to unroll, and at times enough for a loop to be split.
func (g *generator) trips() int { return choose(g, 1, 3, 9, 11, 12, 17, 33, 34) }

// tameOps keep floats finite over many trips, so that a wrong step still shows at the end.
var tameOps = []ir.Op{ir.OpAdd, ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpMax, ir.OpMin, ir.OpTanh, ir.OpSin, ir.OpLogistic, ir.OpXor}

// formula returns a short pointwise expression with the type of x, over x and others, which are scalars or have its shape.
func (g *generator) formula(x *ir.Value, others ...*ir.Value) *ir.Value {
	terms := append([]*ir.Value{x}, others...)
	partner := func() *ir.Value {
		if g.oneIn(4) {
			return g.Float(x.DType, choose(g, 1, 2, 3, -1, 0.5, 0.3))
		}
		return g.Convert(choose(g, terms...), x.DType)
	}
	for range g.between(1, 4) {
		op := choose(g, tameOps...)
		if g.oneIn(4) {
			op = choose(g, plainPointwise...)
		}
		arity, _ := ir.Arity(op.Info().Operands)
		switch {
		case g.oneIn(6):
			x = g.Select(g.Compare(ir.Direction(g.IntN(6)), x, partner()), partner(), x)
		case !g.keepsType(op, x):
		case arity == 1:
			x = g.Op(op, x)
		case g.oneIn(2):
			x = g.apply(op, x, partner())
		default:
			x = g.apply(op, partner(), x)
		}
		terms = append(terms, x)
	}
	return x
}

// keepsType reports whether a pointwise op takes operands like x, and gives one.
func (g *generator) keepsType(op ir.Op, x *ir.Value) bool {
	arity, _ := ir.Arity(op.Info().Operands)
	types, err := ir.Infer(&ir.Instr{Op: op, Args: slices.Repeat([]*ir.Value{x}, arity)})
	isAllowed := !g.StableHLO || inStableHLO(op, x.DType) && !isMissimplified(op, x)
	return err == nil && types[0].DType == x.DType && isAllowed
}

func (g *generator) index(n int) *ir.Value { return g.Int(tensor.I32, int64(n)) }

// startsAt returns starts for each axis of x, of which the leading ones are given.
func (g *generator) startsAt(x *ir.Value, leading []*ir.Value) []*ir.Value {
	return slices.Concat(leading, slices.Repeat([]*ir.Value{g.index(0)}, x.Rank()-len(leading)))
}

// at returns x[i, j, ...].
func (g *generator) at(x *ir.Value, indices ...*ir.Value) *ir.Value {
	rest := ir.Statics(x.Shape[len(indices):]...)
	return g.Reshape(g.DynamicSlice(x, g.startsAt(x, indices), slices.Concat(g.sizes(len(indices), 1), rest)), rest)
}

// setAt returns x with x[i, j, ...] replaced.
func (g *generator) setAt(x, value *ir.Value, indices ...*ir.Value) *ir.Value {
	block := g.Reshape(value, slices.Concat(g.sizes(len(indices), 1), g.Shape(value)))
	return g.DynamicUpdateSlice(x, block, g.startsAt(x, indices))
}

func (g *generator) zeros(dtype tensor.DType, shape ...int) *ir.Value {
	return g.Splat(g.Float(dtype, 0), ir.Statics(shape...))
}

// scanOver is lax.scan. It returns the last state, and then the first value of the state after each trip, stacked.
func (g *generator) scanOver(trips int, state []*ir.Value, step func(i *ir.Value, state []*ir.Value) []*ir.Value) []*ir.Value {
	stack := g.zeros(state[0].DType, slices.Concat([]int{trips}, state[0].Shape)...)
	backward := g.oneIn(4)
	return g.counted(trips, slices.Concat(state, []*ir.Value{stack}), func(p []*ir.Value) []*ir.Value {
		i := p[0]
		if backward {
			i = g.Op(ir.OpSub, g.index(trips-1), i)
		}
		next := step(i, p[1:len(p)-1])
		return append(next, g.setAt(p[len(p)-1], next[0], i))
	})[1:]
}

func (g *generator) scalarScan() []*ir.Value {
	trips := g.trips()
	xs := g.like(g.dtype(), trips)
	state := []*ir.Value{g.like(xs.DType)}
	for range g.IntN(4) {
		state = append(state, g.like(choose(g, xs.DType, g.dtype())))
	}
	return g.scanOver(trips, state, func(i *ir.Value, state []*ir.Value) (next []*ir.Value) {
		x := g.at(xs, i)
		for range state {
			carried := choose(g, state...) // values may change places
			next = append(next, g.Convert(g.formula(carried, slices.Concat(state, []*ir.Value{x, x, i})...), state[len(next)].DType))
		}
		return next
	})
}

// recurrentLayer multiplies each input and the state together, joined in either order and from either side.
func (g *generator) recurrentLayer() []*ir.Value {
	const hidden = 64
	trips, batch, features := g.trips(), g.between(1, 2), g.between(1, 5)
	xs := g.input(g.normal(ir.TensorOf(tensor.F32, trips, batch, features), 1))
	weights := g.constant(g.normal(ir.TensorOf(tensor.F32, features+hidden, hidden), 0.05))
	return g.scanOver(trips, []*ir.Value{g.zeros(tensor.F32, batch, hidden)}, func(i *ir.Value, state []*ir.Value) []*ir.Value {
		parts := []*ir.Value{g.at(xs, i), state[0]}
		if g.oneIn(2) {
			slices.Reverse(parts)
		}
		joined := g.Concat(1, parts...)
		sums := choose(g,
			g.Dot(joined, weights, ir.Dot{LhsContract: []int{1}, RhsContract: []int{0}}),
			g.Transpose(g.Dot(weights, joined, ir.Dot{LhsContract: []int{0}, RhsContract: []int{1}}), 1, 0))
		return []*ir.Value{g.Op(ir.OpTanh, sums)}
	})
}

// nestedScan fills a table row by row, from the cells to the left and above, as an edit distance does.
func (g *generator) nestedScan() []*ir.Value {
	dtype, rows, columns := choose(g, tensor.I32, tensor.I32, tensor.F32), choose(g, 2, 3, 10), g.trips()
	letters := func(count int) *ir.Value { return g.given(g.integers(ir.TensorOf(tensor.I32, count), 0, 2)) }
	a, b := letters(rows), letters(columns)
	return g.scanOver(rows, []*ir.Value{g.Iota(dtype, ir.Statics(columns+1), 0)}, func(i *ir.Value, state []*ir.Value) []*ir.Value {
		above, letter := state[0], g.at(a, i)
		first := g.successor(g.at(above, g.index(0)))
		shifted := g.SliceAxis(above, 0, ir.Static(1), ir.Static(columns+1))
		cells := g.scanOver(columns, []*ir.Value{first}, func(j *ir.Value, left []*ir.Value) []*ir.Value {
			cost := g.Convert(g.Compare(ir.NE, letter, g.at(b, j)), dtype)
			best := g.Op(ir.OpMin, g.successor(g.Op(ir.OpMin, left[0], g.at(shifted, j))), g.Op(ir.OpAdd, g.at(above, j), cost))
			return []*ir.Value{choose(g, best, g.formula(best, left[0], cost))}
		})[1]
		return []*ir.Value{g.Concat(0, g.Reshape(first, ir.Statics(1)), cells)}
	})
}

// tableFill updates a table in place, reading cells that the data picks, as a knapsack does.
func (g *generator) tableFill() []*ir.Value {
	rows, columns := choose(g, 2, 4, 10), g.trips()
	table := g.like(choose(g, tensor.I32, tensor.F32, g.dtype()), rows, columns)
	jumps := g.given(g.integers(ir.TensorOf(tensor.I32, rows), -1, 3))
	return g.counted(rows, []*ir.Value{table}, func(outer []*ir.Value) []*ir.Value {
		i := outer[0]
		previous, jump := g.Op(ir.OpSub, i, g.index(g.IntN(2))), g.at(jumps, i)
		return g.counted(columns, outer[1:], func(inner []*ir.Value) []*ir.Value {
			j, table := inner[0], inner[1]
			far := g.at(choose(g, table, table, outer[1]), previous, g.Op(ir.OpSub, j, jump))
			return []*ir.Value{g.setAt(table, g.formula(g.at(table, previous, j), far, far, jump), i, j)}
		})[1:]
	})[1:]
}

// smallState steps a short vector and a small matrix, as solvers of differential equations and Kalman filters do.
func (g *generator) smallState() []*ir.Value {
	dtype, n, trips := choose(g, tensor.F32, tensor.F32, tensor.F64), g.between(2, 6), g.trips()
	xs := g.like(dtype, trips, n)
	state := []*ir.Value{g.like(dtype, n), g.given(g.normal(ir.TensorOf(dtype, n, n), 0.4))}
	return g.scanOver(trips, state, func(i *ir.Value, state []*ir.Value) []*ir.Value {
		v, m := g.Op(ir.OpAdd, state[0], g.at(xs, i)), state[1]
		for range g.between(1, 3) {
			v, m = g.smallStep(v, m)
		}
		return []*ir.Value{v, m}
	})
}

func (g *generator) smallStep(v, m *ir.Value) (vector, matrix *ir.Value) {
	n, rate := v.Shape[0], g.Float(v.DType, 0.1)
	switch g.IntN(5) {
	case 0:
		return g.Dot(m, v, ir.Dot{LhsContract: []int{g.IntN(2)}, RhsContract: []int{0}}), m
	case 1:
		return v, g.Op(ir.OpTanh, g.matmul(m, g.Transpose(m, g.Perm(2)...)))
	case 2:
		return v, g.Op(ir.OpSub, m, g.Op(ir.OpMul, g.Dot(v, v, ir.Dot{}), rate))
	case 3:
		squares := g.Reduce(ir.OpAdd, g.Op(ir.OpMul, v, v), g.Float(v.DType, 0), 0)
		return g.Op(ir.OpMul, v, g.Op(ir.OpRsqrt, g.successor(squares))), m
	}
	var parts, slopes []*ir.Value
	for k := range n {
		parts = append(parts, g.Reshape(g.SliceAxis(v, 0, ir.Static(k), ir.Static(k+1)), nil))
	}
	for range n {
		slopes = append(slopes, g.Reshape(g.formula(choose(g, parts...), parts...), ir.Statics(1)))
	}
	return g.Op(ir.OpAdd, v, g.Op(ir.OpMul, g.Concat(0, slopes...), rate)), m
}

// sampler is a random walk that carries its key, and stops after a number of trips or of accepted steps.
func (g *generator) sampler() []*ir.Value {
	shape := choose(g, nil, nil, []int{2}, []int{5})
	trips, wanted := g.number(g.trips()), g.number(g.between(2, 12))
	initial := []*ir.Value{g.index(0), g.index(0), g.like(tensor.U64, 2), g.like(tensor.F32, shape...)}
	goesOn := func(p []*ir.Value) *ir.Value {
		return g.Op(ir.OpAnd, g.Compare(ir.LT, p[0], trips), g.Compare(ir.LT, p[1], wanted))
	}
	return g.While(initial, goesOn, func(p []*ir.Value) []*ir.Value {
		trip, accepted, key, x := p[0], p[1], p[2], p[3]
		key, step := g.uniform(key, shape)
		key, chance := g.uniform(key, nil)
		accepts := g.Compare(ir.LT, chance, g.Float(tensor.F32, 1.6))
		x = g.Select(accepts, g.formula(g.Op(ir.OpAdd, x, step), step), x)
		return []*ir.Value{g.successor(trip), g.Op(ir.OpAdd, accepted, g.Convert(accepts, tensor.I32)), key, x}
	})[1:]
}

// uniform returns the next key, and floats from 1 to 2. JAX spells its generator out in integer ops, as some of these do.
func (g *generator) uniform(key *ir.Value, shape []int) (next, numbers *ir.Value) {
	word := func(n int) *ir.Value { return g.Int(tensor.U32, int64(n)) }
	next, bits := g.RNGBits(ir.RNGAlgorithm(g.IntN(2)), key, tensor.U32, ir.Statics(shape...))
	other := g.Convert(g.at(key, g.index(1)), tensor.U32)
	for range g.IntN(3) {
		turn := g.between(1, 31)
		other = g.Op(ir.OpAdd, bits, other)
		rotated := g.Op(ir.OpOr, g.Op(ir.OpShiftLeft, bits, word(turn)), g.Op(ir.OpShiftRightLogical, bits, word(32-turn)))
		bits = g.Op(ir.OpXor, rotated, other)
	}
	const exponentOfOne = 0x3f800000
	return next, g.Bitcast(g.Op(ir.OpOr, g.Op(ir.OpShiftRightLogical, bits, word(9)), word(exponentOfOne)), tensor.F32)
}

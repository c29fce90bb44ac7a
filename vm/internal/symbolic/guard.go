package symbolic

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

// A guard is a condition on the sign of a size.
type guard struct {
	size     int
	relation ir.Direction // GE, EQ or NE
}

func (g guard) holds(v Values) bool {
	switch value := v.raw(g.size); {
	case value == overflow:
		return false
	case g.relation == ir.GE:
		return value >= 0
	default:
		return (value == 0) == (g.relation == ir.EQ)
	}
}

// AtMost reports whether a <= b in the example, and so in the whole class.
func (z *Algebra) AtMost(a, b int) bool {
	if numbers(a, b) {
		return a <= b
	}
	holds := z.Example(a) <= z.Example(b)
	if !holds {
		a, b = z.Add(b, 1), a
	}
	if !z.Proves(a, b) {
		z.guards = append(z.guards, guard{z.Sub(b, a), ir.GE})
		z.Know(a, b)
	}
	return holds
}

// Within reports whether a size lies between two numbers. Only the answer yes is guarded.
func (z *Algebra) Within(size, least, most int) bool {
	example := z.Example(size)
	return int64(least) <= example && example <= int64(most) && z.AtMost(least, size) && z.AtMost(size, most)
}

// Equal reports whether a == b in the example, and so in the whole class.
// If they are, one of them takes the place of the other from now on.
func (z *Algebra) Equal(a, b int) bool {
	a, b = z.Resolve(a), z.Resolve(b)
	difference := z.Sub(a, b)
	switch {
	case !ir.IsSymbolic(difference):
		return difference == 0
	case z.Example(difference) == 0:
		z.guards = append(z.guards, guard{difference, ir.EQ})
		z.learn(a, b)
		return true
	case z.Proves(a, b):
		z.AtMost(z.Add(a, 1), b)
	case z.Proves(b, a):
		z.AtMost(z.Add(b, 1), a)
	case !z.unequal[difference]:
		z.guards = append(z.guards, guard{difference, ir.NE})
		z.unequal[difference] = true
	}
	return false
}

// Fix narrows the class to the calls in which a size has its example's value. It returns
// that value, or the size itself if the value is too large to be one.
func (z *Algebra) Fix(size int) int {
	example := z.Example(size)
	if -ir.MaxElements <= example && example <= ir.MaxElements {
		z.Equal(size, int(example))
		return int(example)
	}
	differs := func(x []int64) int64 { return x[0] ^ example }
	z.guards = append(z.guards, guard{z.Apply("differs", differs, size), ir.EQ})
	return size
}

// learn makes one name of two sizes that are equal. It prefers to get rid of the newest atom that it can solve for.
func (z *Algebra) learn(a, b int) {
	if z.settled {
		return
	}
	old, replacement := max(a, b), min(a, b)
	if !ir.IsSymbolic(old) {
		old, replacement = replacement, old
	}
	difference := z.Sub(a, b)
	if atom, sign := z.terms(difference).solvable(); sign != 0 {
		old, replacement = atom, z.Sub(atom, z.Mul(difference, sign))
	}
	least, hasLeast := z.lowerBound(old)
	negatedMost, hasMost := z.lowerBound(z.Mul(old, -1))
	z.learnt[old] = replacement
	clear(z.resolved)
	if hasLeast {
		z.Know(least, replacement)
	}
	if hasMost {
		z.Know(replacement, -negatedMost)
	}
}

// solvable returns the newest atom that occurs only as a term of its own, and its factor of 1 or -1. That is 0 if there is none.
func (p polynomial) solvable() (atom, sign int) {
	for i, t := range slices.Backward(p) {
		if len(t.atoms) != 1 || abs(t.factor) != 1 {
			continue
		}
		if !slices.ContainsFunc(p[:i], func(other term) bool { return slices.Contains(other.atoms, t.atoms[0]) }) {
			return t.atoms[0], t.factor
		}
	}
	return 0, 0
}

// Settle ends learning, so that the names that Resolve gives from now on stay the same.
func (z *Algebra) Settle() { z.settled = true }

// Resolve returns the name that a size has after all that has been learnt.
func (z *Algebra) Resolve(size int) int {
	if !ir.IsSymbolic(size) || len(z.learnt) == 0 {
		return size
	}
	if name, known := z.resolved[size]; known {
		return name
	}
	z.resolved[size] = size // ends any circle of replacements
	name, replaced := z.learnt[size]
	// Having learnt 2n = nk and then k = 2, the first says nothing any more.
	if !replaced || ir.IsSymbolic(name) && z.withResolvedAtoms(name) == size {
		name = z.withResolvedAtoms(size)
	}
	if name != size {
		name = z.Resolve(name)
	}
	z.resolved[size] = name
	return name
}

func (z *Algebra) withResolvedAtoms(size int) int {
	if a := z.expressions[size-ir.FirstSymbolic].atom; a != nil {
		isNumber := len(a.args) > 0 && !slices.ContainsFunc(a.args, z.mayVary)
		if example := z.Example(size); isNumber && -ir.MaxElements <= example && example <= ir.MaxElements {
			return int(example)
		}
		return size
	}
	var sum polynomial
	for _, t := range z.terms(size) {
		product := polynomial{{t.factor, nil}}
		for _, a := range t.atoms {
			product = product.times(z.terms(z.Resolve(a)))
		}
		sum = sum.plus(product)
	}
	return z.name(sum)
}

// mayVary reports whether a size has an atom that has not been learnt to be a number. It
// does not resolve the size, which might lead back to the atom that it is an argument of.
func (z *Algebra) mayVary(size int) bool {
	varies := func(atom int) bool {
		value, isLearnt := z.learnt[atom]
		return !isLearnt || ir.IsSymbolic(value)
	}
	return slices.ContainsFunc(z.terms(size), func(t term) bool { return slices.ContainsFunc(t.atoms, varies) })
}

// ResolveAll is Resolve for a list, which it copies only if something changes.
func (z *Algebra) ResolveAll(sizes []int) []int {
	if !slices.ContainsFunc(sizes, func(size int) bool { return z.Resolve(size) != size }) {
		return sizes
	}
	resolved := make([]int, len(sizes))
	for i, size := range sizes {
		resolved[i] = z.Resolve(size)
	}
	return resolved
}

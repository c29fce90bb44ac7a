package symbolic

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/amber/amber/internal/format/ir"
)

// Real models stay far below these bounds.
const (
	maxTerms  = 64
	maxDegree = 32
	maxFactor = 3 * ir.MaxElements
)

// A term is a factor times a product of atoms, which are in ascending order.
type term struct {
	factor int
	atoms  []int
}

// A polynomial is a sum of terms, the highest degree first. It has no two alike, and none of zero.
type polynomial []term

func byDegree(a, b term) int {
	return cmp.Or(len(b.atoms)-len(a.atoms), slices.Compare(a.atoms, b.atoms))
}

func checked(factor int) int {
	if factor > maxFactor || factor < -maxFactor {
		panic(ErrTooComplex)
	}
	return factor
}

func checkedProduct(a, b int) int {
	if b != 0 && abs(a) > maxFactor/abs(b) {
		panic(ErrTooComplex)
	}
	return a * b
}

func abs(n int) int { return max(n, -n) }

// collected sorts terms, and adds up those that are alike.
func collected(terms []term) polynomial {
	sort.Slice(terms, func(i, j int) bool { return byDegree(terms[i], terms[j]) < 0 })
	sum := terms[:0]
	for _, t := range terms {
		if last := len(sum) - 1; last >= 0 && byDegree(sum[last], t) == 0 {
			sum[last].factor = checked(sum[last].factor + t.factor)
		} else {
			sum = append(sum, t)
		}
	}
	sum = slices.DeleteFunc(sum, func(t term) bool { return t.factor == 0 })
	if len(sum) > maxTerms || len(sum) > 0 && len(sum[0].atoms) > maxDegree {
		panic(ErrTooComplex)
	}
	return sum
}

func (p polynomial) plus(q polynomial) polynomial { return collected(slices.Concat(p, q)) }

func (p polynomial) times(q polynomial) polynomial {
	terms := make([]term, 0, len(p)*len(q))
	for _, s := range p {
		for _, t := range q {
			atoms := slices.Concat(s.atoms, t.atoms)
			slices.Sort(atoms)
			terms = append(terms, term{checkedProduct(s.factor, t.factor), atoms})
		}
	}
	return collected(terms)
}

// divided is long division: p equals quotient*divisor + remainder.
func (p polynomial) divided(divisor polynomial) (quotient, remainder polynomial) {
	lead := divisor[0]
	for len(p) > 0 {
		atoms, divisible := without(p[0].atoms, lead.atoms)
		factor := p[0].factor / lead.factor
		if !divisible || factor == 0 {
			remainder = remainder.plus(p[:1])
			p = p[1:]
			continue
		}
		quotient = quotient.plus(polynomial{{factor, atoms}})
		p = p.plus(divisor.times(polynomial{{-factor, atoms}}))
	}
	return quotient, remainder
}

// without returns the atoms less the removed ones, if it has them all.
func without(atoms, removed []int) (rest []int, ok bool) {
	for _, a := range atoms {
		if len(removed) > 0 && removed[0] == a {
			removed = removed[1:]
		} else {
			rest = append(rest, a)
		}
	}
	return rest, len(removed) == 0
}

// number returns the value of a polynomial without atoms.
func (p polynomial) number() (value int, ok bool) {
	if len(p) == 0 {
		return 0, true
	}
	return p[0].factor, len(p[0].atoms) == 0
}

// key is equal for equal polynomials.
func (p polynomial) key() string {
	key := []byte{0}
	for _, t := range p {
		key = binary.AppendVarint(key, int64(t.factor))
		key = append(key, byte(len(t.atoms)))
		for _, a := range t.atoms {
			key = binary.AppendUvarint(key, uint64(a-ir.FirstSymbolic))
		}
	}
	return string(key)
}

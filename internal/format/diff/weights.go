package diff

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/weight"
)

// WeightChange is a weight that differs.
type WeightChange struct {
	Name string `json:"name"`
	// A and B are its types. One is empty if that module has no such weight. If they differ, the rest is zero.
	A string `json:"a"`
	B string `json:"b"`
	// Changed counts the elements whose bits differ, of Elements in all.
	Changed  int `json:"changed"`
	Elements int `json:"elements"`
	// Largest is the greatest finite change. Relative is the norm of those changes over the greater norm of the two weights.
	Largest  float64 `json:"largest"`
	Relative float64 `json:"relative"`
}

// compareWeights pairs weights by their place in the code, which serves for a stripped module too, and the rest by name.
func compareWeights(code *walk) (list []WeightChange, renamed []Change) {
	list = []WeightChange{}
	var pairs []pair
	done := map[*weight.Weight]bool{}
	seen := map[pair]bool{}
	add := func(p pair) {
		if !seen[p] {
			pairs = append(pairs, p)
		}
		seen[p] = true
		done[p.a] = true
		done[p.b] = true
	}
	for _, p := range code.pairs {
		add(p)
	}
	for _, a := range code.a.weights {
		if !done[a] {
			add(pair{a, counterpart(code, a)})
		}
	}
	for _, b := range code.b.weights {
		if !done[b] {
			add(pair{nil, b})
		}
	}
	for _, p := range pairs {
		if change, differs := p.compare(); differs {
			list = append(list, change)
		}
	}
	return list, renamings(pairs)
}

func counterpart(code *walk, a *weight.Weight) *weight.Weight {
	for _, name := range a.Names {
		if b := code.b.byName[name]; b != nil {
			return b
		}
	}
	if a.Variable == nil {
		return nil
	}
	other := ir.At(code.b.Variables, slices.Index(code.a.Variables, a.Variable))
	for _, b := range code.b.weights {
		isOther := b.Variable != nil && b.Variable == other
		if isOther && (a.Numbered || b.Numbered) {
			return b
		}
	}
	return nil
}

// renamings lists the weights whose names differ, and only counts those that have a name on just one side.
func renamings(pairs []pair) []Change {
	var list []Change
	var onlyA, onlyB int
	for _, p := range pairs {
		switch {
		case p.a == nil, p.b == nil, p.a.Numbered && p.b.Numbered:
		case p.b.Numbered:
			onlyA++
		case p.a.Numbered:
			onlyB++
		case !slices.Equal(p.a.Names, p.b.Names):
			list = append(list, Change{"name of a weight", strings.Join(p.a.Names, " = "), strings.Join(p.b.Names, " = ")})
		}
	}
	if onlyA+onlyB > 0 {
		list = append(list, Change{"weights that it alone names", strconv.Itoa(onlyA), strconv.Itoa(onlyB)})
	}
	return list
}

func (p pair) compare() (c WeightChange, differs bool) {
	if p.b != nil {
		c.Name = p.b.Name()
		c.B = p.b.Type.String()
	}
	if p.a != nil {
		c.A = p.a.Type.String()
	}
	if p.a != nil && (isNamed(p.a) || !isNamed(p.b) && p.a.Name() != "") {
		c.Name = p.a.Name()
	}
	if c.A != c.B {
		return c, true
	}
	if weight.Equal(p.a.Type, p.a.Data, p.b.Data) {
		return c, false
	}
	p.measure(&c)
	return c, true
}

func (p pair) measure(c *WeightChange) {
	t := p.a.Type
	size := t.DType.Size()
	var change, normA, normB norm
	var numbersA, numbersB []float64
	read := 0
	for a, b := range weight.Pairs(t, p.a.Data, p.b.Data) {
		read += len(a) / size
		for i := 0; i < len(a); i += size {
			if !bytes.Equal(a[i:i+size], b[i:i+size]) {
				c.Changed++
			}
		}
		numbersA = weight.Numbers(numbersA, t.DType, a)
		numbersB = weight.Numbers(numbersB, t.DType, b)
		for i, x := range numbersA {
			change.add(x - numbersB[i])
			normA.add(x)
			normB.add(numbersB[i])
		}
	}
	c.Elements = t.Len()
	c.Changed *= t.Len() / read // two splats give one element each
	c.Largest = change.largest
	if greater := max(normA.squares, normB.squares); greater > 0 {
		c.Relative = math.Sqrt(change.squares / greater)
	}
}

// norm passes over NaN and infinity, and stays finite, which JSON needs.
type norm struct{ largest, squares float64 }

func (n *norm) add(x float64) {
	if x = math.Abs(x); x <= math.MaxFloat64 {
		n.largest = max(n.largest, x)
		n.squares = min(n.squares+x*x, math.MaxFloat64)
	}
}

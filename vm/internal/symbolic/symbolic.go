// Package symbolic computes with sizes that are not known until a function is called.
//
// A size is an int: a number, or the name of an expression (see ir.IsSymbolic). An
// expression is a polynomial over atoms, and an atom is a symbol, such as the length
// of an input, or a function of other sizes that no polynomial expresses, such as a
// maximum. Each polynomial has one name, so sizes with equal names are equal.
//
// Every symbol has an example: its value in the call for which the function is being
// prepared. A question that algebra cannot settle, such as whether two lengths are
// equal, is answered for the example, and the answer is kept as a guard. What has been
// prepared then serves every call that passes the guards. These form a class of sizes.
package symbolic

import (
	"errors"
	"fmt"

	"github.com/amber/amber/internal/format/ir"
)

// ErrTooComplex is the panic of arithmetic whose result is too long or too large to keep.
// The remedy is to start again with every symbol fixed at its example.
var ErrTooComplex = errors.New("the sizes are too complex to keep as expressions")

// Algebra holds the expressions and guards of one class of sizes. It implements ir.Algebra.
type Algebra struct {
	// expressions come after those that they are made from.
	expressions []expression
	examples    Values
	names       map[string]int
	symbols     int
	guards      []guard

	// least holds lower bounds, by primitive expression: see split.
	least map[int]int
	// unequal holds the differences that are guarded against being zero.
	unequal map[int]bool
	// learnt gives, for an atom or a polynomial, an equal size that takes its place.
	learnt   map[int]int
	resolved map[int]int
	settled  bool
	results  map[operation]int
}

// An expression is a polynomial. That of an atom is the atom itself.
type expression struct {
	terms polynomial
	atom  *atom
}

type atom struct {
	name string
	// compute is nil for a symbol, whose value is given.
	compute func(args []int64) int64
	args    []int
	symbol  int
}

type operation struct {
	operator byte
	a, b     int
}

// New returns an algebra without symbols.
func New() *Algebra {
	return &Algebra{
		names:    map[string]int{},
		least:    map[int]int{},
		unequal:  map[int]bool{},
		learnt:   map[int]int{},
		resolved: map[int]int{},
		results:  map[operation]int{},
	}
}

// Symbol returns a new symbol. [Algebra.Evaluate] takes their values in the order that they were made.
func (z *Algebra) Symbol(name string, example int64) int {
	z.symbols++
	return z.addAtom(&atom{name: name, symbol: z.symbols - 1}, example)
}

// Apply returns the atom for a function of sizes, which must be defined for all values and identified by its name.
// Its arguments and result may be any 64 bits, but only a result that has passed [Algebra.Within] can be used as a size.
func (z *Algebra) Apply(name string, compute func(args []int64) int64, args ...int) int {
	args = z.ResolveAll(args)
	key := fmt.Sprint("atom ", name, args)
	if size, known := z.names[key]; known {
		return z.Resolve(size)
	}
	a := &atom{name: name, compute: compute, args: args}
	size := z.addAtom(a, z.examples.apply(a))
	z.names[key] = size
	return size
}

func (z *Algebra) addAtom(a *atom, example int64) int {
	size := ir.FirstSymbolic + len(z.expressions)
	terms := polynomial{{1, []int{size}}}
	z.names[terms.key()] = size
	return z.add(expression{terms, a}, example)
}

func (z *Algebra) add(e expression, example int64) int {
	const maxExpressions = 1 << 20
	if len(z.expressions) == maxExpressions {
		panic(ErrTooComplex)
	}
	z.expressions = append(z.expressions, e)
	z.examples = append(z.examples, example)
	return ir.FirstSymbolic + len(z.expressions) - 1
}

// name returns the size that a polynomial is.
func (z *Algebra) name(p polynomial) int {
	if number, is := p.number(); is {
		return number
	}
	key := p.key()
	size, known := z.names[key]
	if !known {
		example := z.examples.sum(p)
		if example == overflow {
			panic(ErrTooComplex)
		}
		size = z.add(expression{terms: p}, example)
		z.names[key] = size
	}
	return size
}

func (z *Algebra) terms(size int) polynomial {
	switch {
	case ir.IsSymbolic(size):
		return z.expressions[size-ir.FirstSymbolic].terms
	case size == 0:
		return nil
	}
	return polynomial{{checked(size), nil}}
}

// Example returns a size's value in the call at hand.
func (z *Algebra) Example(size int) int64 { return z.examples.raw(size) }

package engine

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"weak"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels"
	"github.com/amber/amber/vm/internal/plan"
	"github.com/amber/amber/vm/internal/simplify"
)

// smallFold is the size in bytes up to which a folded constant is not worth sharing or accounting for.
const smallFold = 64

// foldCache lets the plans for different shapes share what they fold, and so what they pack.
// An entry lasts as long as some plan uses it.
type foldCache struct {
	entries sync.Map // recipe -> *folded
}

type folded struct {
	result weak.Pointer[ir.Blob]
	// recipe keeps alive the constants that the key names by address.
	recipe *ir.Region
}

// evaluate computes the one result of a region without parameters.
func (c *call) evaluate(r *ir.Region, explain bool) *ir.Blob {
	size := r.Results[0].ByteLen()
	if size <= smallFold {
		return ir.NewBlob(c.compute(r, raw.Alloc(size)))
	}
	if explain {
		return ir.LazyBlob(size, func() ([]byte, error) { return c.compute(r, c.thread.Keep(size)), nil })
	}
	recipe, shareable := recipeKey(r)
	if entry, known := c.folded.entries.Load(recipe); known && shareable {
		if result := entry.(*folded).result.Value(); result != nil {
			return result
		}
	}
	result := ir.NewBlob(c.compute(r, c.thread.Keep(size)))
	if shareable {
		cache, entry := weak.Make(c.folded), &folded{weak.Make(result), r}
		c.folded.entries.Store(recipe, entry)
		runtime.AddCleanup(result, func(entry weak.Pointer[folded]) {
			if cache := cache.Value(); cache != nil {
				cache.entries.CompareAndDelete(recipe, entry.Value())
			}
		}, weak.Make(entry))
	}
	return result
}

func (c *call) compute(r *ir.Region, result []byte) []byte {
	if c.computeScalar(r, result) {
		return result
	}
	p := plan.New(r, c.planOptions())
	p.Prepare(&c.thread)
	p.Run(&c.thread, c.arenaFor(p), [][]byte{result}, nil)
	return result
}

// computeScalar is a shortcut for the arithmetic on sizes, of which a polymorphic model has thousands.
func (c *call) computeScalar(r *ir.Region, result []byte) bool {
	in := r.Results[0].Def
	if !in.Op.Has(ir.Pointwise) || r.Results[0].Len() != 1 {
		return false
	}
	var operands [3][]byte
	for i, arg := range in.Args {
		if !arg.Is(ir.OpConstant) {
			return false
		}
		operands[i] = kernel.Bytes(arg.Def.Attrs.(*ir.Constant).Data)
	}
	loop := kernels.Loop(c.env.ISA, in.Op, in.Attrs, in.Args[len(in.Args)-1].DType)
	loop(raw.Pointer(result), raw.Pointer(operands[0]), raw.Pointer(operands[1]), raw.Pointer(operands[2]), 1)
	return true
}

// recipeKey returns a string that is equal for regions that compute the same.
func recipeKey(r *ir.Region) (key string, ok bool) {
	var s strings.Builder
	numbers := map[*ir.Value]int{}
	for _, in := range r.Body {
		description, ok := simplify.Describe(in)
		if !ok {
			return "", false
		}
		fmt.Fprintf(&s, "%d%q", in.Op, description)
		for _, arg := range in.Args {
			fmt.Fprintf(&s, "%d,", numbers[arg])
		}
		s.WriteByte(';')
		for _, v := range in.Results {
			numbers[v] = len(numbers)
		}
	}
	fmt.Fprint(&s, numbers[r.Results[0]])
	return s.String(), true
}

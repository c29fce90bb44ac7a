package prepare

import (
	"slices"
	"sync"

	"github.com/amber/amber/internal/format/ir"
)

// Inlining can multiply a program's size. Past these bounds, and in recursion, calls are made at run time instead.
const (
	maxInlined   = 1 << 20 // instructions that a function may gain
	maxCallDepth = 1 << 16
	tooLarge     = maxInlined + 1
)

// Inliner remembers how large the functions of a module are. Its zero value is ready.
type Inliner struct {
	mu      sync.Mutex
	lengths map[*ir.Func]int
}

// length returns the number of instructions in f with all its calls inlined, up to tooLarge.
func (i *Inliner) length(f *ir.Func) int {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.lengths == nil {
		i.lengths = map[*ir.Func]int{}
	}
	return i.measure(f, 0)
}

func (i *Inliner) measure(f *ir.Func, depth int) int {
	if length, known := i.lengths[f]; known {
		return length
	}
	i.lengths[f] = tooLarge // what a recursive call finds
	if depth == maxCallDepth {
		return tooLarge
	}
	length := 0
	for in := range f.Body.All() {
		length++
		if callee := in.Callee(); callee != nil {
			length += i.measure(callee, depth+1)
		}
		length = min(length, tooLarge)
	}
	i.lengths[f] = length
	return length
}

// An inlining is the copying of one function.
type inlining struct {
	*Inliner
	Options
	region *ir.Region
	// nesting counts the regions around the code, and calls the inlined calls.
	nesting, calls int
	allowance      int
}

// copies maps the values of some code to those of its copy.
type copies map[*ir.Value]*ir.Value

func (c copies) define(originals, values []*ir.Value) {
	for i, v := range originals {
		c[v] = values[i]
	}
}

// of returns the copy of each value, or the value itself if it has none.
func (c copies) of(originals []*ir.Value) []*ir.Value {
	values := slices.Clone(originals)
	c.replace(values)
	return values
}

func (c copies) replace(values []*ir.Value) {
	for i, v := range values {
		if copied := c[v]; copied != nil {
			values[i] = copied
		}
	}
}

func (i *Inliner) inline(f *ir.Func, options Options) *ir.Region {
	c := &inlining{Inliner: i, Options: options, allowance: maxInlined}
	return c.copyRegion(copies{}, f.Body, f.Results)
}

// copyRegion copies r. If types are declared for its results, those are checked.
func (c *inlining) copyRegion(values copies, r *ir.Region, declared []ir.Type) *ir.Region {
	outer, copied := c.region, ir.NewRegion(ir.Types(r.Params)...)
	c.region = copied
	c.nesting++
	copied.Results = c.checked(c.copyBody(values, r, copied.Params), declared, nil)
	c.nesting--
	c.region = outer
	return copied
}

func (c *inlining) copyBody(values copies, r *ir.Region, args []*ir.Value) []*ir.Value {
	values.define(r.Params, args)
	for _, in := range r.Body {
		values.define(in.Results, c.copyInstr(values, in))
	}
	return values.of(r.Results)
}

func (c *inlining) copyInstr(values copies, in *ir.Instr) []*ir.Value {
	c.Spend()
	args := values.of(in.Args)
	if callee := in.Callee(); callee != nil && c.admits(callee) {
		c.calls++
		results := c.copyBody(copies{}, callee.Body, c.checked(args, ir.Types(callee.Body.Params), in.Loc))
		c.calls--
		return c.checked(c.checked(results, callee.Results, in.Loc), ir.Types(in.Results), in.Loc)
	}
	copied := &ir.Instr{Op: in.Op, Attrs: in.Attrs, Args: args, Sizes: values.of(in.Sizes), Loc: in.Loc}
	for _, r := range in.Regions {
		copied.Regions = append(copied.Regions, c.copyRegion(values, r, nil))
	}
	return c.append(copied, ir.Types(in.Results))
}

func (c *inlining) append(in *ir.Instr, results []ir.Type) []*ir.Value {
	in.SetResults(results)
	c.region.Body = append(c.region.Body, in)
	return in.Results
}

func (c *inlining) admits(callee *ir.Func) bool {
	if c.nesting > ir.MaxNesting {
		return false
	}
	if c.calls > 0 {
		return true // it is counted in its caller
	}
	length := c.length(callee)
	if length > c.allowance {
		return false
	}
	c.allowance -= length
	return true
}

// checked gives values the sizes that are declared for them. Only an instruction's result is
// checked when it runs, so a value that might have other sizes goes through a transpose that moves nothing.
func (c *inlining) checked(values []*ir.Value, declared []ir.Type, loc *ir.Loc) []*ir.Value {
	for i, t := range declared {
		if v := values[i]; !hasSizesOf(v, t) {
			same := &ir.Instr{Op: ir.OpTranspose, Attrs: &ir.Transpose{Perm: ir.Axes(v.Rank())}, Args: []*ir.Value{v}, Loc: loc}
			values[i] = c.append(same, []ir.Type{t})[0]
		}
	}
	return values
}

// hasSizesOf reports whether v is known to have every size that t gives.
func hasSizesOf(v *ir.Value, t ir.Type) bool {
	return slices.EqualFunc(v.Shape, t.Shape, func(size, declared int) bool { return size == declared || declared == ir.Dynamic })
}

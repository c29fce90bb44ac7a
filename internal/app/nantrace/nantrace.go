// Package nantrace finds the op that made the NaN in a result.
//
// Healthy programs make NaNs and then discard them, as where(x > 0, log(x), 0) does. So the tracer
// watches the program run op by op, and keeps for each NaN element the place where it arose.
package nantrace

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"math"
	"runtime"
	"slices"
	"sync"
	"weak"

	"github.com/amber/amber/internal/format/check"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// origin is where NaNs arose: in an op, an input or a constant.
type origin struct {
	// in is the op that made them or, for a constant or an input, the first that computed with them.
	in *ir.Instr
	// what completes "the NaN ...". Few origins are ever asked.
	what func() string
}

func says(text string) func() string { return func() string { return text } }

const fromConstant = "comes from a constant"

// trace has the origin of each element of a tensor, which is nil for one that is not NaN.
type trace []*origin

// Tracer follows the NaNs of one call.
type Tracer struct {
	mu sync.Mutex
	// live has the tensors that hold a NaN, until they are collected.
	live map[weak.Pointer[tensor.Tensor]]record
	// Results and variables are copies, and are known again by their content.
	latest map[*ir.Value]*summary
	stored map[*ir.Variable]trace
	inputs map[uint64]string
	seed   maphash.Seed
	clock  int
}

type record struct {
	origins trace
	summary *summary
}

// summary is what is kept of the last tensor with a NaN that a value had.
type summary struct {
	hash  uint64
	first *origin
	time  int
	used  bool // as an operand
}

// New returns a tracer for one call.
func New() *Tracer {
	return &Tracer{
		live: map[weak.Pointer[tensor.Tensor]]record{}, latest: map[*ir.Value]*summary{},
		stored: map[*ir.Variable]trace{}, inputs: map[uint64]string{}, seed: maphash.MakeSeed(),
	}
}

// AddInputs tells the tracer the inputs of the call, or of one of its processes, before it starts.
func (t *Tracer) AddInputs(ports []vm.Port, inputs []*tensor.Tensor) {
	for i, input := range slices.Backward(inputs) {
		if at := check.FirstNaN(input); at >= 0 {
			t.inputs[t.hash(input)] = fmt.Sprintf("comes from input %d (%s)%s", i, ports[i].Name, position(input, at))
		}
	}
}

func (t *Tracer) hash(x *tensor.Tensor) uint64 { return maphash.Bytes(t.seed, x.Bytes()) }

// Observe is told of each op that has run.
func (t *Tracer) Observe(in *ir.Instr, args, results []*tensor.Tensor) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, arg := range args {
		if known, found := t.live[weak.Make(arg)]; found {
			known.summary.used = true
		}
	}
	if in.Op == ir.OpStore {
		t.stored[in.Attrs.(*ir.Access).Variable] = t.traceOf(args[0], in.Args[0])
	}
	for i, result := range results {
		first := check.FirstNaN(result)
		if first < 0 || in.Op == ir.OpConstant {
			continue
		}
		origins := t.follow(in, args, result)
		t.clock++
		latest := &summary{hash: t.hash(result), first: origins[first], time: t.clock}
		t.latest[in.Results[i]] = latest
		key := weak.Make(result)
		t.live[key] = record{origins, latest}
		runtime.AddCleanup(result, t.forget, key)
	}
}

func (t *Tracer) forget(key weak.Pointer[tensor.Tensor]) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.live, key)
}

// traceOf returns the trace of an operand, or nil if it holds no NaN. One that no op made is an input or a constant.
func (t *Tracer) traceOf(x *tensor.Tensor, v *ir.Value) trace {
	if check.FirstNaN(x) < 0 {
		return nil
	}
	if known, found := t.live[weak.Make(x)]; found {
		return known.origins
	}
	what := fromConstant
	if input, isInput := t.inputs[t.hash(x)]; isInput && !v.Is(ir.OpConstant) {
		what = input
	} else if v.Def != nil && v.Def.Weight != nil && len(v.Def.Weight.Names) > 0 {
		what = fmt.Sprintf("comes from the weight %s%s", v.Def.Weight.Names[0], position(x, check.FirstNaN(x)))
	}
	source := &origin{what: says(what)}
	return traceEach(x, func(int) *origin { return source })
}

// follow gives each NaN of a result the origin of one that it was computed from, or else the op itself.
func (t *Tracer) follow(in *ir.Instr, args []*tensor.Tensor, result *tensor.Tensor) trace {
	if in.Op == ir.OpLoad {
		variable := in.Attrs.(*ir.Access).Variable
		if stored := t.stored[variable]; len(stored) == result.Len() {
			return stored
		}
		initial := &origin{in, says(fmt.Sprintf("comes from what variable %q held at the start", variable.Name))}
		return traceEach(result, func(int) *origin { return initial })
	}
	operands := make([]operand, len(args))
	for k, arg := range args {
		operands[k] = operand{shape: arg.Shape(), origins: t.traceOf(arg, in.Args[k])}
	}
	onlyMoves := in.Op.Has(ir.ViewCopy) || in.Op == ir.OpConvert
	placed := map[*origin]*origin{}
	return traceEach(result, func(i int) *origin {
		found := inherited(in, args, operands, result, i)
		switch {
		case found == nil:
			return &origin{in, describe(in, args, result, i)}
		case found.in != nil || onlyMoves:
			return found
		case placed[found] == nil:
			placed[found] = &origin{in, found.what}
		}
		return placed[found]
	})
}

func traceEach(x *tensor.Tensor, originOf func(i int) *origin) trace {
	part := scalar.Part(x.DType())
	parts := x.DType().Size() / part.Size()
	origins := make(trace, x.Len())
	for p := range parts * len(origins) {
		if math.IsNaN(scalar.Float(part, scalar.Get(part, x.Bytes(), p))) {
			origins[p/parts] = originOf(p / parts)
		}
	}
	return origins
}

// describe says how an op made element i. It keeps no tensor alive, as a loop would pile them up.
func describe(in *ir.Instr, args []*tensor.Tensor, result *tensor.Tensor, i int) func() string {
	var operands []byte
	for k, arg := range args {
		if !in.Op.Has(ir.Pointwise) {
			break
		}
		if k > 0 {
			operands = append(operands, ", "...)
		}
		operands = arg.AppendElement(operands, min(i, arg.Len()-1))
	}
	shape := result.Shape()
	return func() string {
		how := in.Op.String()
		if operands != nil {
			how += "(" + string(operands) + ")"
		}
		return "is made here, by " + how + positionIn(shape, i)
	}
}

func position(x *tensor.Tensor, i int) string { return positionIn(x.Shape(), i) }

func positionIn(shape []int, i int) string {
	if len(shape) == 0 {
		return ""
	}
	return fmt.Sprintf(" at %v", check.Index(shape, i))
}

// Check returns a trap at the origin of the first NaN among the call's results, or nil if they hold none.
func (t *Tracer) Check(ports []vm.Port, results []*tensor.Tensor) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, result := range results {
		at := check.FirstNaN(result)
		if at < 0 {
			continue
		}
		source := t.originOfResult(result)
		err := fmt.Errorf("the NaN in result %d (%s)%s %s", i, ports[i].Name, position(result, at), source.what())
		if source.in == nil {
			return &vm.Trap{Op: "return", Err: err}
		}
		loc := cmp.Or(source.in.Loc, new(ir.Loc))
		op := cmp.Or(loc.Op, source.in.Op.String())
		return &vm.Trap{Op: op, Scope: loc.Scope, File: loc.File, Line: loc.Line, Column: loc.Col, Err: err}
	}
	return nil
}

// originOfResult finds the value that had the result's content. Of several, it takes the last that
// nothing has used, since a NaN is discarded by being used. A result that no op made is an input or a constant.
func (t *Tracer) originOfResult(result *tensor.Tensor) *origin {
	hash := t.hash(result)
	var best *summary
	for _, s := range t.latest {
		isBetter := best == nil || best.used && !s.used || best.used == s.used && s.time > best.time
		if s.hash == hash && isBetter {
			best = s
		}
	}
	if input, isInput := t.inputs[hash]; best == nil || isInput && best.used {
		return &origin{what: says(cmp.Or(input, fromConstant))}
	}
	return best.first
}

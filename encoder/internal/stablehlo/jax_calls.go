package stablehlo

import (
	"maps"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// customCalls lowers the targets that JAX and XLA use for what StableHLO has no op for.
var customCalls = func() map[string]lowering {
	calls := map[string]jaxCall{
		"shape_assertion":                     shapeAssertion,
		"stablehlo.dynamic_reduce_window":     dynamicReduceWindow,
		"stablehlo.dynamic_rng_bit_generator": dynamicRNGBits,
		"stablehlo.dynamic_top_k":             func(c *call) []*ir.Value { return c.topK(c.SizeOf(c.operands(2)[1])) },
		"stablehlo.dynamic_approx_top_k":      approxTopK,
		"ApproxTopK":                          approxTopK,
		"AllocateBuffer":                      func(c *call) []*ir.Value { return []*ir.Value{c.zeros(0)} },
		"mhlo.topk":                           encodedCHLO("chlo.top_k"),
		"cpu_csr_sparse_dense_ffi":            sparseProduct,
		"tridiagonal_solve_perturbed_ffi":     perturbedTridiagonalSolve,
		"ducc_fft":                            duccFFT,
		"dynamic_ducc_fft":                    dynamicDuccFFT,
	}
	for _, name := range []string{"acos", "acosh", "asin", "asinh", "atanh", "cosh", "erf", "mulhi", "sinh", "tan"} {
		calls["mhlo."+name] = encodedCHLO("chlo." + name)
	}
	for _, platform := range []string{"cpu", "cu", "hip", "oneapi"} {
		for _, name := range []string{"digamma", "lgamma"} {
			calls[platform+"_"+name+"_ffi"] = encodedCHLO("chlo." + name)
		}
	}
	for _, name := range []string{
		"Sharding", "LayoutConstraint", "annotate_device_placement", "MoveToHost", "MoveToDevice",
		"xla.sdy.FuncResultSharding", "xla.sdy.PropagationBarrier",
	} {
		calls[name] = func(c *call) []*ir.Value { return c.args }
	}
	calls["xla.sdy.ShardingGroup"] = func(c *call) []*ir.Value { return c.args[:min(len(c.args), len(c.results))] }
	for _, more := range []map[string]jaxCall{lapackCalls(), acceleratorCalls(), manualCalls} {
		maps.Copy(calls, more)
	}
	lowerings := map[string]lowering{}
	for name, lower := range calls {
		lowerings[name] = func(c *site) []*ir.Value { return lower(newCall(c)) }
	}
	return lowerings
}()

// call is a custom call, less the operands that only give its results' shapes.
type call struct {
	*site
	shapes []*ir.Value // none, or one for each result
	// options, unless they are nil, take the place of those in the op's attributes.
	options mlir.Dict
}

type jaxCall func(c *call) []*ir.Value

func newCall(s *site) *call {
	rest := *s
	c := &call{site: &rest}
	indices := c.intsOr("indices_of_shape_operands", nil)
	c.Need(len(indices) == 0 || len(indices) == len(c.results),
		"expected a shape operand for each of %d results, found %d", len(c.results), len(indices))
	isShape := make([]bool, len(s.args))
	for _, i := range indices {
		c.Need(0 <= i && i < len(s.args), "there is no operand %d to give a shape", i)
		c.shapes, isShape[i] = append(c.shapes, s.args[i]), true
	}
	c.args = nil
	for i, arg := range s.args {
		if !isShape[i] {
			c.args = append(c.args, arg)
		}
	}
	return c
}

// operands returns the operands, of which there must be n.
func (c *call) operands(n int) []*ir.Value {
	c.Need(len(c.args) == n, "expected %d operands, found %d", n, len(c.args))
	return c.args
}

// config returns the call's options, wherever its API version keeps them.
func (c *call) config() attrs {
	if c.options != nil {
		return attrs{c.translator, c.options}
	}
	for _, name := range []string{"mhlo.backend_config", "mhlo.attributes"} {
		if c.has(name) {
			return c.group(name)
		}
	}
	return c.group("backend_config")
}

// setOption gives the call one of LAPACK's letters.
func (c *call) setOption(name string, letter rune) {
	c.options = slices.Clone(c.config().dict)
	c.options.Set(name, mlir.Int{Value: int64(letter)})
}

// resultType returns the declared type of result i.
func (c *call) resultType(i int) ir.Type {
	c.Need(i < len(c.results), "expected at least %d results, found %d", i+1, len(c.results))
	return c.results[i]
}

// resultShape returns the shape of result i.
func (c *call) resultShape(i int) []ir.Size {
	t := c.resultType(i)
	if t.IsStatic() {
		return ir.Statics(t.Shape...)
	}
	c.Need(c.shapes != nil, "result %d has type %s, but no operand gives its shape", i, t)
	return c.SizesOf(c.shapes[i])
}

// zeros stands for result i where its elements say nothing.
func (c *call) zeros(i int) *ir.Value {
	return c.Splat(c.Int(c.resultType(i).DType, 0), c.resultShape(i))
}

// computation returns the function that the call names.
func (c *call) computation() computation {
	names := c.array("called_computations")
	c.Need(len(names) == 1, "expected 1 called computation, found %d", len(names))
	name := c.wrap("called_computations", names[0]).string("called_computations")
	f, _ := c.function(name)
	return computation{c.onlyBlock(c.symbols[name].Regions[0]), func(args []*ir.Value) []*ir.Value { return c.Call(f, args...) }}
}

func encodedCHLO(name string) jaxCall {
	return func(c *call) []*ir.Value {
		results, ok := c.asCHLO(name, c.config())
		c.Need(ok, "expected %d operands, found %d", c.table[name].operands, len(c.args))
		return results
	}
}

func shapeAssertion(c *call) []*ir.Value {
	c.needOperands(1)
	c.Assert(c.args[0], c.string("error_message"), c.args[1:]...)
	return nil
}

func dynamicReduceWindow(c *call) []*ir.Value {
	n := len(c.results)
	args := c.operands(2*n + 5)
	c.Need(n > 0, "expected results, found none")
	window, strides, inputDilation, windowDilation, padding := args[2*n], args[2*n+1], args[2*n+2], args[2*n+3], args[2*n+4]
	m := ir.Motion{Strides: c.SizesOf(strides), InputDilation: c.SizesOf(inputDilation), WindowDilation: c.SizesOf(windowDilation)}
	c.Need(padding.Rank() == 2 && padding.Shape[1] == 2, "expected a pair of paddings for each axis, found %s", padding.Type)
	for pair := range slices.Chunk(c.SizesOf(padding), 2) {
		m.Low, m.High = append(m.Low, pair[0]), append(m.High, pair[1])
	}
	return c.reduceWindows(args[:n], args[n:2*n], c.SizesOf(window), m, c.computation())
}

func dynamicRNGBits(c *call) []*ir.Value {
	args := c.operands(2)
	return c.randomBits(args[0], c.SizesOf(args[1]))
}

// approxTopK is exact, as on XLA's CPU: it sorts, and keeps as many as the results hold.
func approxTopK(c *call) []*ir.Value {
	n, axis := len(c.results), c.config().int("reduction_dim")
	c.needOperands(max(2*n, 1))
	sorted := c.Add(&ir.Instr{Op: ir.OpSort, Attrs: &ir.OnAxis{Axis: axis}, Args: c.args[:n], Regions: []*ir.Region{c.regionOf(c.computation())}})
	var k ir.Size
	if c.shapes == nil && len(c.args) > 2*n {
		k = c.SizeOf(c.args[2*n])
	} else {
		shape := c.resultShape(0)
		c.Need(axis < len(shape), "reduction_dim %d is out of range for %s", axis, c.results[0])
		k = shape[axis]
	}
	for i, x := range sorted {
		sorted[i] = c.SliceAxis(x, axis, ir.Static(0), k)
	}
	return sorted
}

// sparseProduct multiplies a CSR matrix, given as its values, the starts of its rows and its columns, by a vector or a matrix.
func sparseProduct(c *call) []*ir.Value {
	args := c.Arrays(c.operands(4))
	values, starts, columns, x := args[0], args[1], args[2], args[3]
	areVectors := values.Rank() == 1 && starts.Rank() == 1 && columns.Rank() == 1
	c.Need(areVectors && x.Rank() > 0, "expected three vectors and a dense operand, found %v", ir.Types(c.args))
	if values.Shape[0] == 0 {
		return []*ir.Value{c.zeros(0)}
	}
	// A value's row is the last that starts at or before it. Padding comes after every row, and is dropped.
	none := lower.Scalar(c.Builder, tensor.I64, 0).Expand(values.Dim(0))
	rows := none.Scatter(none.OnAxis(0, starts), none.Like(1), ir.OpAdd).Cumulative(ir.OpAdd, 0).Sub(1)
	terms := x.Take(0, columns)
	sums := c.Array(c.zeros(0))
	return []*ir.Value{sums.Scatter(sums.OnAxis(0, rows), terms.Mul(values.Along(terms, 0)), ir.OpAdd).Value}
}

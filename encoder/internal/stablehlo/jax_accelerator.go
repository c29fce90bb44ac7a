package stablehlo

import (
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// acceleratorCalls lowers the factorizations of a program that was exported for a TPU or a GPU.
func acceleratorCalls() map[string]jaxCall {
	calls := map[string]jaxCall{
		"Qr":              routines["geqrf"].run,
		"Eigh":            tpuEigh,
		"LuDecomposition": tpuLU,

		"ProductOfElementaryHouseholderReflectors": routines["orgqr ungqr"].run,
	}
	for _, vendor := range []string{"cu", "hip", "oneapi"} {
		for _, names := range []string{"potrf", "getrf", "geqrf", "orgqr ungqr", "ormqr unmqr", "syevd heevd", "sytrd hetrd"} {
			name, _, _ := strings.Cut(names, " ")
			calls[vendor+"solver_"+name+"_ffi"] = func(c *call) []*ir.Value {
				c.setTriangle(c.config().bool("lower"))
				return routines[names].run(c)
			}
		}
		calls[vendor+"solver_gesvd_ffi"] = gpuSVD
		calls[vendor+"solver_gesdd_ffi"] = gpuSVD
		calls[vendor+"solver_gesvdj_ffi"] = gpuJacobiSVD
		calls[vendor+"sparse_gtsv2_ffi"] = func(c *call) []*ir.Value { return c.factor(ir.OpTridiagonalSolve, nil, c.operands(4)...) }
		calls[vendor+"_lu_pivots_to_permutation"] = func(c *call) []*ir.Value {
			return []*ir.Value{c.permutation(c.Array(c.operands(1)[0]), c.resultShape(0))}
		}
	}
	return calls
}

func (c *call) setTriangle(isLower bool) {
	if isLower {
		c.setOption("uplo", 'L')
	} else {
		c.setOption("uplo", 'U')
	}
}

// tpuEigh is configured as "lower,sorted,iterations,tolerance". Sorting when it is not asked for does no harm.
func tpuEigh(c *call) []*ir.Value {
	config := c.stringOr("backend_config", "")
	c.options = mlir.Dict{}
	c.setTriangle(!strings.HasPrefix(config, "0,"))
	return routines["syevd heevd"].run(c)
}

func tpuLU(c *call) []*ir.Value {
	a := c.Array(c.operands(1)[0])
	f := c.factor(ir.OpLU, nil, a.Value)
	return append(f, c.permutation(c.Array(f[1]), a.Sizes()[:a.Rank()-1]))
}

// permutation applies LU's swaps, one after another, to the numbers of the rows.
func (c *call) permutation(pivots lower.Array, shape []ir.Size) *ir.Value {
	c.Need(pivots.DType == tensor.I32 && len(shape) == pivots.Rank() && len(shape) > 0, "expected vectors of i32 pivots, found %s", pivots.Type)
	rows := c.Array(c.Iota(tensor.I32, shape, len(shape)-1))
	if slices.Contains(pivots.Shape, 0) {
		return rows.Value
	}
	return c.While([]*ir.Value{c.Int(tensor.I64, 0), rows.Value},
		func(state []*ir.Value) *ir.Value { return c.Array(state[0]).Lt(pivots.Dim(-1)).Value },
		func(state []*ir.Value) []*ir.Value {
			i, order := c.Array(state[0]), c.Array(state[1])
			pivot, here := pivots.Block(-1, i, ir.Static(1)), order.Block(-1, i, ir.Static(1))
			pivot = pivot.Ge(0).And(pivot.Lt(order.Dim(-1))).Where(pivot, i.To(tensor.I32)) // any other swaps nothing
			swapped := order.ScatterAlong(-1, pivot, here, lower.Replace).WithBlock(-1, i, order.TakeAlong(-1, pivot))
			return []*ir.Value{i.Add(1).Value, swapped.Value}
		})[1]
}

// gpuFactors returns a, s, u, v* and perhaps info.
func (c *call) gpuFactors() []*ir.Value {
	switch config := c.config(); {
	case !config.bool("compute_uv"):
		c.setOption("mode", 'N')
	case config.bool("full_matrices"):
		c.setOption("mode", 'A')
	default:
		c.setOption("mode", 'S')
	}
	return routines["gesdd gesvd"].withInfo(c, 0)
}

// gpuSVD factors a wide matrix by way of its transpose, which exchanges the two results.
func gpuSVD(c *call) []*ir.Value {
	f := c.gpuFactors()
	if c.config().bool("transposed") {
		f[2], f[3] = f[3], f[2]
	}
	return c.filled(f)
}

// gpuJacobiSVD gives v in place of its adjoint.
func gpuJacobiSVD(c *call) []*ir.Value {
	f := c.gpuFactors()
	if f[3] != nil {
		f[3] = c.adjoint(f[3])
	}
	return c.filled(f)
}

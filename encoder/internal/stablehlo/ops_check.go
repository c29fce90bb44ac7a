package stablehlo

import (
	"fmt"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// StableHLO's test programs check themselves with these ops and custom calls. Each
// becomes one of three custom calls on the value and what was expected.
const (
	expectEqual  = "check.expect_eq"
	expectAlmost = "check.expect_almost_eq" // configured with an absolute tolerance
	expectClose  = "check.expect_close"     // configured with the least and the greatest distance in ULPs

	defaultTolerance = 1e-4
)

var checkOps = opTable{
	"check.expect_eq":              {operands: 2, types: storedTensors, lower: checkEqual, doc: "a custom_call that amber test supplies"},
	"check.expect_eq_const":        {operands: 1, types: storedTensors, lower: withConstant(checkEqual), doc: "as check.expect_eq"},
	"check.expect_almost_eq":       {operands: 2, lower: checkAlmostEqual, doc: "a custom_call that amber test supplies"},
	"check.expect_almost_eq_const": {operands: 1, lower: withConstant(checkAlmostEqual), doc: "as check.expect_almost_eq"},
	"check.expect_close":           {operands: 2, lower: checkClose, doc: "a custom_call that amber test supplies"},
}

var checkCalls = map[string]lowering{
	expectEqual:  checkEqual,
	expectAlmost: func(c *site) []*ir.Value { return c.check(expectAlmost, "0.001") },
	expectClose:  func(c *site) []*ir.Value { return c.check(expectClose, "0 3") },
	"check.eq": func(c *site) []*ir.Value {
		c.needOperands(2)
		if kind(c.args[0].DType) < kind(tensor.F32) {
			checkEqual(c)
		} else {
			checkAlmostEqual(c)
		}
		if len(c.results) == 0 {
			return nil
		}
		return []*ir.Value{c.Int(tensor.Bool, 1)}
	},
}

func (c *site) check(name, config string) []*ir.Value {
	c.Need(len(c.args) == 2, "expected 2 operands, found %d", len(c.args))
	c.Need(c.args[0].Compatible(c.args[1].Type), "expected operands of one type, found %s and %s", c.args[0].Type, c.args[1].Type)
	return c.Add(&ir.Instr{Op: ir.OpCustomCall, Attrs: &ir.CustomCall{Name: name, Config: config}, Args: c.args})
}

func withConstant(check lowering) lowering {
	return func(c *site) []*ir.Value {
		c.args = append(c.args, c.denseValue("value"))
		return check(c)
	}
}

func checkEqual(c *site) []*ir.Value { return c.check(expectEqual, "") }

func checkAlmostEqual(c *site) []*ir.Value {
	return c.check(expectAlmost, fmt.Sprint(c.floatOr("tolerance", defaultTolerance)))
}

func checkClose(c *site) []*ir.Value {
	ulps := func(name string, fallback uint64) uint64 {
		if !c.has(name) {
			return fallback
		}
		return uint64(attrAs[mlir.Int](c.attrs, name, "an integer").Value)
	}
	return c.check(expectClose, fmt.Sprint(ulps("min_ulp_difference", 0), ulps("max_ulp_difference", 1)))
}

package check_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/format/check"
	"github.com/amber/amber/tensor"
)

func literal(t *testing.T, text string) *tensor.Tensor {
	value, err := tensor.Parse(text)
	require.NoError(t, err)
	return value
}

func TestCompare(t *testing.T) {
	exact, loose := check.Rule{}, check.Rule{Absolute: 2, Relative: 0.1}
	ulps := func(least, most uint64) check.Rule { return check.Rule{InULPs: true, MinULPs: least, MaxULPs: most} }
	for _, c := range []struct {
		rule               check.Rule
		got, want, message string
	}{
		{exact, "3xf32=nan,-0,inf", "3xf32=nan,0,inf", ""},
		{exact, "f32=1", "f64=1", "expected f64, found f32"},
		{loose, "f32=112", "f32=100", ""},
		{loose, "2x2xf32=113,0,0,5", "2x2xf32=100,0,0,0", "2 of 4 elements differ; the worst is at [1 1]: expected 0, found 5 (off by 5)"},
		{loose, "f32=1e38", "f32=inf", "off by +Inf"},
		{loose, "f32=nan", "f32=1", "expected 1, found nan"},
		{loose, "i32=2", "i32=1", "off by 1"},
		{loose, "u64=18446744073709551615", "u64=18446744073709551614", "off by 1"},
		{loose, "c64=100+12i", "c64=100", ""},
		{loose, "c64=inf+3i", "c64=inf", "expected inf+0i, found inf+3i"},
		{ulps(0, 1), "2xf32=1.0000001,1e-45", "2xf32=1,-0", ""},
		{ulps(0, 1), "f32=1e-45", "f32=-1e-45", "off by 2 ULPs"},
		{ulps(0, 1), "bf16=1.016", "bf16=1", "off by 2 ULPs"},
		{ulps(0, 1<<62), "f64=1.7976931348623157e308", "f64=inf", "expected inf"},
		{ulps(1, 1), "f16=1", "f16=1", "off by 0 ULPs"},
		{ulps(1, 1), "c64=1+1.0000001i", "c64=1+1i", ""},
	} {
		err := c.rule.Compare(literal(t, c.got), literal(t, c.want))
		if c.message == "" {
			assert.NoError(t, err, c.got)
		} else {
			assert.ErrorContains(t, err, c.message, c.got)
		}
	}
}

func TestFirstNaN(t *testing.T) {
	for text, want := range map[string]int{"2xi32=1": -1, "2xf32=inf": -1, "3xf8E4M3FN=1,nan,nan": 1, "3xc64=1,2,3+nani": 2} {
		assert.Equal(t, want, check.FirstNaN(literal(t, text)), text)
	}
}

func TestCallsRefuseWhatTheyCannotJudge(t *testing.T) {
	one := literal(t, "f32=1")
	for name, config := range map[string]string{"check.expect_almost_eq": "nan", "check.expect_close": "3"} {
		_, err := check.Calls()[name](t.Context(), config, []*tensor.Tensor{one, one})
		assert.ErrorContains(t, err, `found "`+config)
	}
	_, err := check.Calls()["check.expect_eq"](t.Context(), "", []*tensor.Tensor{one})
	assert.ErrorContains(t, err, "found 1 operands")
}

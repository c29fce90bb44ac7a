package campaign

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/fuzz/internal/harness"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

func TestWhatRoundingExplains(t *testing.T) {
	for _, c := range []struct {
		name, code, result string
		explained          bool
	}{
		{"the last bit of a product", "%y = mul %a, %b", "f32=6.0000005", true},
		{"more than the last bits", "%y = mul %a, %b", "f32=6.001", false},
		{"the last bit of an exact op", "%y = max %a, %b", "f32=3.0000002", false},
		{"the floor of a whole product", "%p = mul %a, %b\n%y = floor %p", "f32=5", true},
		{"the floor of a fraction", "%p = div %b, %a\n%y = floor %p", "f32=2", false},
		{"what is left after cancelling", "%p = mul %a, %b\n%q = mul %b, %a\n%y = sub %p, %q", "f32=0.0000002", true},
		{"an integer", "%i = convert %a to=i32\n%y = mul %i, %i", "i32=5", false},
		{"a NaN for an infinity", "%z = constant 0 : f32\n%y = div %a, %z", "f32=nan", false},
		{"a NaN", "%y = mul %a, %b", "f32=nan", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			p, err := assemble([]byte("public func @main(%a: f32, %b: f32) {\n"+c.code+"\nreturn %y\n}\n"+`sample "main" 0 (f32 = 2, f32 = 3) -> ()`), new(harness.Report))
			require.NoError(t, err)
			plain, err := p.run(keeping, vm.WithoutOptimization())
			require.NoError(t, err)
			result, err := tensor.Parse(c.result)
			require.NoError(t, err)
			err = p.withinRounding(outcome{results: []*tensor.Tensor{result}}, plain, rewritten)
			require.Equal(t, c.explained, err == nil, err)
			require.Error(t, p.withinRounding(outcome{trap: "a trap"}, plain, rewritten))
		})
	}
}

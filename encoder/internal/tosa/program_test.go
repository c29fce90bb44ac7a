package tosa_test

import (
	"context"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/decoder"
	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/check"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

func programs(t testing.TB) string {
	text, err := os.ReadFile("testdata/programs.mlir")
	require.NoError(t, err)
	return string(text)
}

// step is a call in a session, with tensors written as literals. It wants a result, or else part of a trap.
type step struct{ function, inputs, want string }

func TestPrograms(t *testing.T) {
	echo := vm.WithHostFunc("example.echo", func(_ context.Context, config string, args []*tensor.Tensor) ([]*tensor.Tensor, error) {
		assert.Equal(t, "twice", config)
		return args, nil
	})
	artifact := encode(t, programs(t))
	for name, steps := range map[string][]step{
		"variables persist": {
			{"accumulate", "2xi32=1,2", "2xi32=10,10"},
			{"accumulate", "2xi32=0,0", "2xi32=11,12"},
			{"accumulate", "2xi32=2147483647,0", "11 + 2147483647 does not fit in i32 at element [0]"},
			{"recall", "", `tosa.variable_read: variable "last" is read before it is written`},
			{"remember", "2x2xi8=1,2,3,4", ""},
			{"recall", "", "2x2xi8=1,2,3,4"},
		},
		"an untaken branch does not trap": {
			{"guarded", "i32=7 i32=0", "i32=7"},
			{"guarded", "i32=7 i32=2", "i32=3"},
			{"constants", "1xi1=false", "i32=0"},
			{"constants", "1xi1=true", "tosa.intdiv: expected divisor != 0"},
		},
		"a loop that does not run does not trap": {
			{"repeat", "i32=0 i32=1 i32=0", "i32=0"},
			{"repeat", "i32=1 i32=1 i32=0", "model.py:7:3: tosa.intdiv (ratio): expected divisor != 0"},
			{"repeat", "i32=3 i32=9 i32=2", "i32=12"},
			{"repeat", "i32=3 i32=1000000000 i32=1", "2000000000 + 1000000000 does not fit in i32"},
		},
		"an empty shape with one entry": {{"unwrap", "1xi8=7", "i8=7"}},
		"custom":                        {{"host", "2xf32=1,2", "2xf32=1,2"}},
		"dynamic sizes": {
			{"stretch", "1xi32=5 3xi32=1,2,3", "3xi32=4,3,2"},
			{"stretch", "2xi32=5,6 1xi32=1", "2xi32=4,5"},
			{"stretch", "2xi32=5,6 3xi32=1,2,3", "tosa.sub: broadcast"},
			{"pool", "2x1x3x1xi8=1,2,4,-8,0,0", "1x4xi8=1,3,-8,0"},
			{"pool", "1x1x2x1xi8=1,2", "to be a multiple of 2, found 1"},
			{"square", "1x1x2xi8=1,127 1xi8=-128", "1x1x1xi32=81666"},
			{"square", "1x1x33026xi8=127 1xi8=-128", "2147450625 + 65025 does not fit in i32"},
			{"pick", "1x2x1xi64=5,6 1x1xi32=1", "1x1x1xi64=6"},
			{"pick", "1x2x1xi64=5,6 1x1xi32=2", "expected 0 <= index < K, found index = 2, K = 2 at element [0, 0]"},
		},
		"what only a call can break": {
			{"pick", "1x1x1xi64=140737488355328 1x1xi32=0", "found argument = 140737488355328"},
			{"negate", "f32=2 1xf32=0", "f32=-2"},
			{"negate", "f32=2 1xf32=1", "expected input1_zp == 0 for f32, found input1_zp = 1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, mode := range modes {
				program, err := vm.Load(artifact, mode, echo)
				require.NoError(t, err)
				session := program.NewSession()
				for _, s := range steps {
					s.run(t, session)
				}
			}
		})
	}
}

func (s step) run(t *testing.T, session *vm.Session) {
	var inputs []*tensor.Tensor
	for literal := range strings.FieldsSeq(s.inputs) {
		input, err := tensor.Parse(literal)
		require.NoError(t, err)
		inputs = append(inputs, input)
	}
	results, err := session.Call(t.Context(), s.function, inputs...)
	if strings.Contains(s.want, " ") {
		require.ErrorAs(t, err, new(*vm.Trap), "%v", s)
		assert.ErrorContains(t, err, s.want)
		return
	}
	require.NoError(t, err, "%v", s)
	if s.want != "" {
		want, err := tensor.Parse(s.want)
		require.NoError(t, err)
		assert.NoError(t, check.Rule{}.Compare(results[0], want), "%v", s)
	}
}

func TestNamesAndWarnings(t *testing.T) {
	module, warnings, err := encoder.Compile("f.mlir", []byte(programs(t)))
	require.NoError(t, err)
	f := bridge.IR(module).Func("accumulate")
	assert.Equal(t, []string{"step", "before"}, slices.Concat(f.ParamNames, f.ResultNames))
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], `tosa.custom: custom call "example.echo" traps if it is reached`)
}

func TestOnlyUnprovenChecksNeedTheNewerFormat(t *testing.T) {
	const conv = `%acc = tosa.conv2d %x, %w, %bias, %zero, %zero {acc_type = i32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
		: (tensor<1x1x1x2xi8>, tensor<1x1x1x2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x1x1xi32>`
	for name, c := range map[string]struct {
		bias, shift int
		version     string
	}{
		"proven":                 {1000, 17, "1.0"},
		"the bias may overflow":  {math.MaxInt32 - 1000, 40, "1.1"},
		"the shift is too small": {1000, 16, "1.1"},
	} {
		define := func(name, typ string, n int) string {
			op, _ := value{typ, strconv.Itoa(n)}.constant()
			return "%" + name + " = " + op + "\n"
		}
		artifact := encode(t, "func.func @main(%x: tensor<1x1x1x2xi8>, %w: tensor<1x1x1x2xi8>) -> tensor<1x1x1x1xi8> {\n"+
			define("bias", "1xi32", c.bias)+define("zero", "1xi8", 0)+define("none", "1xi32", 0)+define("m", "1xi32", 12345)+define("s", "1xi8", c.shift)+conv+
			abbreviations.Replace(`%y = tosa.rescale %acc, %m, %s, %none, %zero {RESCALE, rounding_mode = SINGLE_ROUND}
				: (tensor<1x1x1x1xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x1x1x1xi8>
			return %y : tensor<1x1x1x1xi8> }`))
		_, err := decoder.Read(artifact, format.Version(ir.Version10))
		if c.version == "1.0" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, c.version, name)
		}
	}
}

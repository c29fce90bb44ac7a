package stablehlo_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/mlirtest"
	"github.com/amber/amber/encoder/internal/stablehlo"
	"github.com/amber/amber/internal/format/check"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/vm"
)

// everyOp lists VHLO's ops, with those that StableHLO has since retired.
var everyOp = strings.Fields(`
	abs add after_all all_gather all_reduce all_to_all and atan2 batch_norm_grad batch_norm_inference batch_norm_training
	bitcast_convert broadcast broadcast_in_dim call case cbrt ceil cholesky clamp collective_broadcast collective_permute
	compare complex composite compute_reshape_shape concatenate constant convert convolution cosine count_leading_zeros
	create_token cross-replica-sum cstr_reshapable custom_call divide dot dot_general dynamic_broadcast_in_dim dynamic_conv
	dynamic_gather dynamic_iota dynamic_pad dynamic_reshape dynamic_slice dynamic_update_slice einsum exp2 exponential
	exponential_minus_one fft floor fma func gather get_dimension_size get_tuple_element if imag infeed iota is_finite log log2
	log_plus_one logistic map maximum minimum multiply negate not optimization_barrier or outfeed pad partition_id popcnt
	power real real_dynamic_slice recv reduce reduce_precision reduce_scatter reduce_window remainder replica_id reshape
	return reverse rng rng_bit_generator round_nearest_afz round_nearest_even rsqrt scatter select select_and_scatter send
	set_dimension_size shift_left shift_right_arithmetic shift_right_logical sign sine slice sort sqrt subtract tanh
	torch_index_select trace transpose triangular_solve tuple unary_einsum uniform_dequantize uniform_quantize while xor`)

// regions are the bodies that ops.txt abbreviates, where $1 is the element type.
var regions = map[string]string{
	"ADD": "%z = stablehlo.add %x, %y : tensor<$1>  stablehlo.return %z : tensor<$1>",
	"GT":  "%z = stablehlo.compare GT, %x, %y : (tensor<$1>, tensor<$1>) -> tensor<i1>  stablehlo.return %z : tensor<i1>",
}

// opProgram writes out the program for a paragraph of ops.txt.
func opProgram(op, values string) string {
	var program strings.Builder
	var operands, operandTypes, resultTypes []string
	inputs, outputs, _ := strings.Cut(values, "->")
	for i, input := range strings.FieldsFunc(inputs, func(r rune) bool { return r == ';' }) {
		t, elements, _ := strings.Cut(strings.TrimSpace(input), "=")
		operands, operandTypes = append(operands, fmt.Sprintf("%%%c", 'a'+i)), append(operandTypes, "tensor<"+t+">")
		fmt.Fprintf(&program, "%s = stablehlo.constant dense<%s> : tensor<%s>\n", operands[i], elements, t)
	}
	var checks string
	for i, output := range strings.Split(outputs, ";") {
		t, elements, _ := strings.Cut(strings.TrimSpace(output), "=")
		resultTypes = append(resultTypes, "tensor<"+t+">")
		check := "expect_eq_const"
		if strings.Contains(t, "f") {
			check = "expect_almost_eq_const"
		}
		checks += fmt.Sprintf("check.%s %%r#%d, dense<%s> : tensor<%s>\n", check, i, elements, t)
	}
	if !strings.ContainsAny(op, " (") {
		op += " " + strings.Join(operands, ", ")
	}
	op = regexp.MustCompile(`^"?`).ReplaceAllString(op, "${0}stablehlo.")
	for name, body := range regions {
		op = regexp.MustCompile(name+`\((\w+)\)`).ReplaceAllString(op, "{^bb0(%x: tensor<$1>, %y: tensor<$1>): "+body+"}")
	}
	return fmt.Sprintf("func.func @main() {\n%s%%r:%d = %s : (%s) -> (%s)\n%sreturn\n}", &program,
		len(resultTypes), op, strings.Join(operandTypes, ", "), strings.Join(resultTypes, ", "), checks)
}

// selfChecking returns the programs of ops.txt and programs.mlir.
func selfChecking(t testing.TB) []mlirtest.Chunk {
	text, err := os.ReadFile("testdata/ops.txt")
	require.NoError(t, err)
	var programs []mlirtest.Chunk
	for _, m := range regexp.MustCompile(`(?m)^("?(\w[\w-]*).*)\n(.*->.*)$`).FindAllStringSubmatch(string(text), -1) {
		programs = append(programs, mlirtest.Chunk{Name: m[2], Text: opProgram(m[1], m[3])})
	}
	return append(programs, mlirtest.Chunks(t, "testdata/programs.mlir")...)
}

func compile(t *testing.T, text string) []byte {
	t.Helper()
	module, _, err := encoder.Compile("f.mlir", []byte(text))
	require.NoError(t, err)
	artifact, err := encoder.Encode(module, encoder.Options{Strip: true})
	require.NoError(t, err)
	return artifact
}

func load(t *testing.T, text string, options ...vm.Option) *vm.Program {
	t.Helper()
	program, err := vm.Load(compile(t, text), options...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, program.Close()) })
	return program
}

func TestOpsGiveKnownValues(t *testing.T) {
	keepConstants := func(s *settings.Settings) { s.KeepConstants = true }
	var checks []vm.Option
	for name, call := range check.Calls() {
		checks = append(checks, vm.WithHostFunc(name, call))
	}
	programs := selfChecking(t)
	for _, name := range []string{"chlo", "collectives", "lapack"} {
		programs = append(programs, mlirtest.Chunks(t, "testdata/"+name+".mlir")...)
	}
	for _, program := range programs {
		t.Run(program.Name, func(t *testing.T) {
			for _, mode := range []vm.Option{keepConstants, vm.WithoutOptimization()} {
				_, err := load(t, program.Text, append(checks, mode)...).Call(t.Context(), "main")
				require.NoError(t, err)
			}
		})
	}
}

func TestProgramsGiveKnownValues(t *testing.T) {
	for _, name := range []string{"calls", "meshes", "gspmd"} {
		t.Run(name, func(t *testing.T) {
			mlirtest.Calls(t, "testdata/"+name+".mlir", func(text string) []byte { return compile(t, text) })
		})
	}
}

func TestEveryOpHasKnownValues(t *testing.T) {
	used := map[string]bool{}
	var walk func(op *mlir.Op)
	walk = func(op *mlir.Op) {
		_, name, _ := strings.Cut(op.Name, ".")
		used[name] = true
		for _, region := range op.Regions {
			for _, nested := range region.Blocks[0].Ops {
				walk(nested)
			}
		}
	}
	for _, program := range selfChecking(t) {
		module, err := stablehlo.Parse(program.Name, []byte(program.Text))
		require.NoError(t, err)
		walk(module)
	}
	require.Len(t, everyOp, 122)
	for _, name := range everyOp {
		assert.True(t, used[name], "no program runs %s", name)
	}
}

func TestMHLOGivesTheSameBytes(t *testing.T) {
	for _, program := range selfChecking(t) {
		assert.Equal(t, compile(t, program.Text), compile(t, strings.ReplaceAll(program.Text, "stablehlo", "mhlo")), program.Name)
	}
}

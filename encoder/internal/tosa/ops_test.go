package tosa_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/decoder"
	"github.com/amber/amber/encoder"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/mlirtest"
	"github.com/amber/amber/encoder/internal/tosa"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
)

func TestOpsGiveKnownValues(t *testing.T) {
	for _, e := range examples(t, "values.txt") {
		t.Run(e.name, func(t *testing.T) { assert.Empty(t, e.check(t)) })
	}
}

func TestAFailedRequireTraps(t *testing.T) {
	for _, e := range examples(t, "require.txt") {
		t.Run(e.name, func(t *testing.T) {
			traps := e.check(t)
			require.Len(t, traps, runs)
			for _, trap := range traps {
				assert.EqualError(t, trap, "trap: f.mlir:2:1: tosa."+e.name+": "+e.failure)
			}
		})
	}
}

func compile(text []byte) error {
	_, _, err := encoder.Compile("f.mlir", text)
	return err
}

func TestAnErrorIfIsRefusedAtItsPlace(t *testing.T) {
	for _, e := range examples(t, "invalid.txt") {
		t.Run(e.name, func(t *testing.T) {
			err := compile([]byte(e.main(true)))
			require.ErrorContains(t, err, e.failure)
			assert.Regexp(t, `^f.mlir:[12]:\d+: (tosa\.|func\.|unsupported operators)`, err.Error())
		})
	}
	mlirtest.Refusals(t, "testdata/invalid.mlir", compile)
}

// The effects that MLIR gives TOSA's ops. Those in neither list depend on their regions, or are ordered.
var (
	pureOps = strings.Fields(`
		bitwise_and bitwise_not bitwise_or bitwise_xor cast cast_from_block_scaled cast_to_block_scaled ceil clamp clz concat
		const const_shape cos equal erf exp fft2d floor greater greater_equal identity log logical_and logical_not logical_or
		logical_xor max_pool2d max_pool2d_adaptive maximum minimum pad reciprocal reduce_all reduce_any reduce_max reduce_min
		reshape resize reverse rfft2d rsqrt select sigmoid sin slice tanh tile transpose`)
	trappingOps = strings.Fields(`
		abs add argmax arithmetic_right_shift avg_pool2d avg_pool2d_adaptive conv2d conv2d_block_scaled conv3d depthwise_conv2d
		gather intdiv logical_left_shift logical_right_shift matmul matmul_t_block_scaled mul negate pow reduce_product
		reduce_sum rescale scatter sub table transpose_conv2d fully_connected`)
	otherOps = strings.Fields(`
		cond_if custom variable variable_read variable_write while_loop dim add_shape assert_equal_shape concat_shape div_ceil_shape
		div_floor_shape exp2_shape log2_ceil_shape log2_floor_shape max_shape min_shape mod_shape mul_shape slice_shape sub_shape`)
)

func effectOf(name string) ir.Effect {
	switch {
	case slices.Contains(pureOps, name):
		return ir.Pure
	case slices.Contains(trappingOps, name):
		return ir.MayTrap
	}
	return ir.Ordered
}

func TestOpsListTheirEffects(t *testing.T) {
	var names []string
	for _, op := range tosa.Ops() {
		name := strings.TrimPrefix(op.Name, "tosa.")
		names = append(names, name)
		assert.True(t, strings.HasSuffix(op.Lowering, "("+effectOf(name).String()+")"), "%s: %s", name, op.Lowering)
	}
	assert.ElementsMatch(t, names, slices.Concat(pureOps, trappingOps, otherOps))
}

func TestLoweringsKeepTheirEffects(t *testing.T) {
	effect := func(e example) ir.Effect {
		module, err := decoder.Decode(encode(t, e.main(false)))
		require.NoError(t, err)
		return ir.Effects{}.OfRegion(bridge.IR(module).Funcs[0].Body)
	}
	for _, e := range examples(t, "values.txt") {
		if !strings.Contains(e.main(false), "i48") { // the range of such an argument is checked
			assert.GreaterOrEqual(t, effect(e), effectOf(e.name), e.name)
		}
	}
	for _, e := range examples(t, "require.txt") {
		assert.Equal(t, ir.MayTrap, effect(e), e.name)
		assert.Equal(t, ir.MayTrap, effectOf(e.name), e.name)
	}
}

var callFiles = []string{"testdata/legacy.mlir", "testdata/shapes.mlir"}

func TestOldFormsAndShapeArithmetic(t *testing.T) {
	for _, path := range callFiles {
		t.Run(path, func(t *testing.T) { mlirtest.Calls(t, path, func(text string) []byte { return encode(t, text) }) })
	}
}

func TestEveryOpIsRun(t *testing.T) {
	text := programs(t)
	for _, path := range callFiles {
		more, err := os.ReadFile(path)
		require.NoError(t, err)
		text += string(more)
	}
	for _, e := range examples(t, "values.txt") {
		text += e.main(true)
	}
	for _, op := range tosa.Ops() {
		assert.True(t, regexp.MustCompile(op.Name+`\b`).MatchString(text), "no program runs %s", op.Name)
	}
}

func FuzzImport(f *testing.F) {
	for _, file := range []string{"values.txt", "require.txt", "invalid.txt"} {
		for i, e := range examples(f, file) {
			f.Add(e.main(i%2 == 0))
		}
	}
	for _, chunk := range mlirtest.Chunks(f, "testdata/invalid.mlir") {
		f.Add(chunk.Text)
	}
	f.Add(programs(f))
	f.Fuzz(func(t *testing.T, text string) {
		tree, err := mlir.Parse("f.mlir", []byte(text), tosa.Syntax)
		if err != nil {
			return
		}
		if module, _, err := tosa.Import(tree); err == nil {
			require.NoError(t, ir.Verify(module))
		}
	})
}

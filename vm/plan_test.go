package vm_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

const (
	sum     = "(%p: f32, %q: f32) {\n%r = add %p, %q\nreturn %r\n}"
	largest = "(%p: f32, %q: f32) {\n%r = max %p, %q\nreturn %r\n}"
)

// steps lists a plan: kernels by what they compute, other steps by name, with a dot for each loop around them.
func steps(t *testing.T, text string) ([]string, *settings.Plan) {
	t.Helper()
	var explain settings.Explainer
	module := asm.MustParse(text)
	loadModule(t, module, func(s *settings.Settings) { s.Explain = &explain })
	plan, err := explain(t.Context(), "main", ir.Types(module.Func("main").Body.Params))
	require.NoError(t, err)
	var list []string
	for _, step := range plan.Steps {
		line := step.Name
		if strings.ContainsAny(step.Detail, ":>") {
			line = step.Detail
		} else if strings.HasSuffix(step.Detail, "bytes") {
			line = "copy " + step.Detail
		}
		list = append(list, strings.Repeat(".", step.Loops)+line)
	}
	return list, plan
}

func TestPlans(t *testing.T) {
	for name, c := range map[string]struct {
		program string
		steps   []string
	}{
		"softmax is one pass": {`public func @main(%x: 8x100xf32) {
			%low = constant -inf : f32
			%zero = constant 0 : f32
			%top = reduce %x, %low axes=[1] ` + largest + `
			%tops = broadcast %top shape=[8, 100] axes=[0]
			%shifted = sub %x, %tops
			%e = exp %shifted
			%total = reduce %e, %zero axes=[1] ` + sum + `
			%totals = broadcast %total shape=[8, 100] axes=[0]
			%y = div %e, %totals
			return %y
		}`,
			[]string{"8x100xf32: reduce(max) sub exp reduce(add) div"}},
		"views are strides": {`public func @main(%x: 4x6xf32) {
			%t = transpose %x perm=[1, 0]
			%s = slice %t start=[1, 0] limit=[5, 4] stride=[2, 1]
			%r = reverse %s axes=[1]
			%n = neg %r
			%y = reshape %n shape=[8]
			return %y
		}`,
			[]string{"2x4xf32: neg"}},
		"a shared value is computed once": {`public func @main(%x: 64xf32) {
			%e = exp %x
			%a = neg %e
			%b = abs %e
			return %a, %b
		}`,
			[]string{"64xf32: exp neg", "64xf32: abs"}},
		"repeats merge, and unused results go": {`public func @main(%x: 64xf32) {
			%a = exp %x
			%b = exp %x
			%unused = log %x
			%y = add %a, %b
			return %y
		}`,
			[]string{"64xf32: exp add"}},
		"a product finishes its own output": {`public func @main(%x: 5x7xf32, %w: 3x7xf32, %b: 3xf32) {
			%wt = transpose %w perm=[1, 0]
			%d = dot %x, %wt lhs_contract=[1] rhs_contract=[0] result=f32
			%bs = broadcast %b shape=[5, 3] axes=[1]
			%s = add %d, %bs
			%y = tanh %s
			return %y
		}`,
			[]string{"dot 5x7xf32 7x3xf32 -> 5x3xf32, then add tanh"}},
		"a batch norm joins its convolution, across transposes": {`public func @main(%x: 1x2x4xf32) {
			%w = constant [1, 2, 3, 4] : 1x2x2xf32
			%c = constant [2, 3] : 2xf32
			%cs = broadcast %c shape=[1, 2, 4] axes=[1]
			%in = transpose %x perm=[0, 2, 1]
			%conv = conv %in, %w strides=[1] low=[0] high=[0] input_dilation=[1] window_dilation=[1] groups=1 result=f32
			%out = transpose %conv perm=[0, 2, 1]
			%centred = sub %out, %cs
			%scaled = div %centred, %cs
			%weighted = mul %cs, %scaled
			%y = add %weighted, %cs
			return %y
		}`,
			[]string{"conv 1x4x2xf32 1x2x2xf32 -> 1x4x2xf32, then add mul add"}},
		"concatenated parts are written in place": {`public func @main(%x: 3x4xf32) {
			%a = exp %x
			%b = log %x
			%y = concat %a, %b axis=1
			return %y
		}`,
			[]string{"3x4xf32: exp", "3x4xf32: log"}},
		"a loop updates in place, and hoists what is pure": {`public func @main(%xs: 9x96xf32, %w: 96xf32) {
			%zero = constant 0 : i32
			%empty = constant 0 : 9x96xf32
			%n, %ys = while %zero, %empty (%i: i32, %unused: 9x96xf32) {
				%nine = constant 9 : i32
				%more = compare %i, %nine direction=lt
				return %more
			} (%i: i32, %ys: 9x96xf32) {
				%x = dynamic_slice %xs, %i, %zero shape=[1, 96]
				%e = exp %w
				%row = reshape %e shape=[1, 96]
				%y = mul %x, %row
				%next = dynamic_update_slice %ys, %y, %i, %zero
				%one = constant 1 : i32
				%j = add %i, %one
				return %j, %next
			}
			return %ys
		}`,
			[]string{"tile", "96xf32: exp", "move", ".compare", ".jump_if", ".96xf32: mul", ".count"}},
		"a short loop is unrolled, and fuses": {`public func @main(%x: 64xf32) {
			%zero = constant 0 : i32
			%n, %y = while %zero, %x (%i: i32, %unused: 64xf32) {
				%three = constant 3 : i32
				%more = compare %i, %three direction=lt
				return %more
			} (%i: i32, %a: 64xf32) {
				%one = constant 1 : i32
				%j = add %i, %one
				%b = sin %a
				return %j, %b
			}
			return %y
		}`,
			[]string{"64xf32: sin sin sin"}},
		"scalars stay in cells": {`public func @main(%a: f32, %b: f32) {
			%c = mul %a, %b
			%d = add %c, %a
			%e = div %b, %d
			return %e
		}`,
			[]string{"load", "load", "mul_add", "div", "store"}},
		"a table is read and written where it lies": {`public func @main(%table: 50x50xi32, %n: i32) {
			%one = constant 1 : i32
			%last, %filled = while %one, %table (%i: i32, %unused: 50x50xi32) {
				%more = compare %i, %n direction=lt
				return %more
			} (%i: i32, %t: 50x50xi32) {
				%j = add %i, %one
				%entry = dynamic_slice %t, %i, %n shape=[1, 1]
				%twice = add %entry, %entry
				%next = dynamic_update_slice %t, %twice, %n, %i
				return %j, %next
			}
			return %filled
		}`,
			[]string{"load", "move", "copy 10000 bytes", ".compare", ".jump_if", ".load", ".add", ".store", ".count"}},
		"a state is written over itself": {`public func @main(%x: 100xf32, %more: i1) {
			%y = while %x (%unused: 100xf32) {
				return %more
			} (%s: 100xf32) {
				%next = mul %s, %x
				return %next
			}
			return %y
		}`,
			[]string{"load", "copy 400 bytes", ".jump_if", ".100xf32: mul", ".jump_if"}},
		"a gather joins its indices and its users": {`public func @main(%table: 50xf32, %i: 100xi32) {
			%j = neg %i
			%found = gather %table, %j collapsed_axes=[0] index_map=[0] index_axis=1 window_shape=[1]
			%y = exp %found
			return %y
		}`,
			[]string{"100xf32: neg gather exp"}},
	} {
		t.Run(name, func(t *testing.T) {
			found, plan := steps(t, c.program)
			require.Equal(t, c.steps, found)
			require.Nil(t, plan.Rest)
		})
	}
}

func TestArenaIsReused(t *testing.T) {
	text := "public func @main(%v0: 32x32xf32) {"
	for i := range 10 {
		text += fmt.Sprintf("\n%%v%d = dot %%v%d, %%v%[2]d lhs_contract=[1] rhs_contract=[0] result=f32", i+1, i)
	}
	_, plan := steps(t, text+"\nreturn %v10\n}")
	const matrix = 32 * 32 * 4
	require.Less(t, plan.ArenaBytes, 5*matrix)
	require.Equal(t, matrix, plan.ResultBytes)
}

func TestAttentionIsOneStep(t *testing.T) {
	// 301 queries leave a short last block. The second product is written both ways round.
	for _, second := range []string{
		"dot %weights, %v lhs_batch=[0] rhs_batch=[1] lhs_contract=[2] rhs_contract=[0] result=f32",
		"dot %v, %weights lhs_batch=[1] rhs_batch=[0] lhs_contract=[0] rhs_contract=[2] result=f32",
	} {
		text := `public func @main(%queries: 301x3x8xf32, %k: 400x3x8xf32, %v: 400x3x8xf32, %mask: 301x400xf32) {
			%scores = dot %queries, %k lhs_batch=[1] rhs_batch=[1] lhs_contract=[2] rhs_contract=[2] result=f32
			%masks = broadcast %mask shape=[3, 301, 400] axes=[1, 2]
			%masked = add %scores, %masks
			%e = exp %masked
			%zero = constant 0 : f32
			%total = reduce %e, %zero axes=[2] ` + sum + `
			%totals = broadcast %total shape=[3, 301, 400] axes=[0, 1]
			%weights = div %e, %totals
			%mixed = ` + second + `
			%y = transpose %mixed perm=[2, 0, 1]
			return %y
		}`
		found, plan := steps(t, text)
		require.Len(t, found, 2, "the mask's lengths, then attention")
		require.Less(t, plan.ArenaBytes, 2*301*4)

		var inputs []*tensor.Tensor
		r := rand.New(rand.NewPCG(1, 4))
		for _, port := range entry(t, text).Inputs() {
			x := tensor.New(port.DType, port.Shape...)
			for i := range x.Len() {
				tensor.Data[float32](x)[i] = r.Float32()
			}
			inputs = append(inputs, x)
		}
		want, err := entry(t, text, vm.WithoutOptimization()).Call(t.Context(), inputs...)
		require.NoError(t, err)
		raised, err := entry(t, text).Call(t.Context(), inputs...)
		require.NoError(t, err)
		require.InDeltaSlice(t, tensor.Data[float32](want[0]), tensor.Data[float32](raised[0]), 1e-5)
	}
}

package vm_test

import (
	"bytes"
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// Each of these makes %new from %old, a cache of 3 heads by 4096 positions, at the position %at.
var cacheUpdates = map[string]struct {
	code string
	// pages is how many one update writes.
	pages int64
}{
	"a block": {`%row = broadcast %x shape=[3, 1, 16]
		%new = dynamic_update_slice %old, %row, %zero, %at, %zero`, 3},
	"a reversed product": {`%a = broadcast %x shape=[3, 1, 2]
		%b = iota dtype=f32 shape=[2, 16] axis=1
		%product = dot %a, %b lhs_contract=[2] rhs_contract=[0] result=f32
		%row = reverse %product axes=[0, 2]
		%new = dynamic_update_slice %old, %row, %zero, %at, %zero`, 3},
	"a scatter": {`%rows = broadcast %x shape=[3, 2, 16]
		%first = reshape %at shape=[1]
		%outside = constant [5000] : 1xi32
		%indices = concat %first, %outside axis=0
		%new = scatter %old, %indices, %rows window_axes=[0, 2] collapsed_axes=[1] index_map=[1] index_axis=1 ` + sum, 3},
	"a loop of elements": {`%n, %new = while %zero, %old (%i: i32, %unused: 3x4096x16xf32) {
			%more = compare %i, %at direction=le
			return %more
		} (%i: i32, %a: 3x4096x16xf32) {
			%element = reshape %x shape=[1, 1, 1]
			%b = dynamic_update_slice %a, %element, %zero, %i, %zero
			%one = constant 1 : i32
			%j = add %i, %one
			return %j, %b
		}`, 1},
	"all of it": {`%new = add %old, %x`, 3 * 64},
}

func cacheProgram(update string) string {
	return `var @cache: 3x4096x16xf32 = 0
	public func @main(%x: f32, %at: i32, %ok: i1) {
		%zero = constant 0 : i32
		%old = load variable=@cache
		` + update + `
		store %new variable=@cache
		%key = seed
		assert %ok message="too late"
		return %key
	}`
}

func saved(t *testing.T, s *vm.Session) []byte {
	t.Helper()
	var state bytes.Buffer
	require.NoError(t, s.Save(&state))
	return state.Bytes()
}

func update(ctx context.Context, s *vm.Session, x float32, at int32, ok bool) error {
	_, err := s.Call(ctx, "", tensor.Scalar(x), tensor.Scalar(at), tensor.Scalar(ok))
	return err
}

func TestAFailedCallLeavesNoTrace(t *testing.T) {
	for name, c := range cacheUpdates {
		t.Run(name, func(t *testing.T) {
			var finalStates [][]byte
			bothWays(t, func(t *testing.T, options ...vm.Option) {
				s := load(t, cacheProgram(c.code), options...).NewSession()
				for i, at := range []int32{5, 5, 130, 70} {
					before := saved(t, s)
					require.ErrorContains(t, update(t.Context(), s, 100, at, false), "too late")
					require.True(t, bytes.Equal(before, saved(t, s)), "before call %d", i)
					require.NoError(t, update(t.Context(), s, float32(1+i), at, true))
				}
				finalStates = append(finalStates, saved(t, s))
			})
			assert.True(t, bytes.Equal(finalStates[0], finalStates[1]))
		})
	}
}

func TestASessionPaysForWhatItWrites(t *testing.T) {
	for name, c := range cacheUpdates {
		p := load(t, cacheProgram(c.code))
		s := p.NewSession()
		require.NoError(t, update(t.Context(), s, 1, 9, true))
		assert.Equal(t, c.pages*4096, p.Memory().Sessions, name)
		s.Reset(0)
		assert.Zero(t, p.Memory().Sessions, name)
	}
}

func TestForksGoTheirOwnWays(t *testing.T) {
	p := load(t, cacheProgram(cacheUpdates["a block"].code))
	parent, replay := p.NewSession(), p.NewSession()
	require.NoError(t, update(t.Context(), parent, 1, 9, true))
	before := saved(t, parent)
	child, err := parent.Fork()
	require.NoError(t, err)
	assert.EqualValues(t, 2*3*4096, p.Memory().Sessions)

	require.NoError(t, update(t.Context(), child, 2, 10, true))
	assert.Equal(t, before, saved(t, parent))
	require.NoError(t, parent.Close())
	require.NoError(t, update(t.Context(), replay, 1, 9, true))
	require.NoError(t, update(t.Context(), replay, 2, 10, true))
	assert.Equal(t, saved(t, replay), saved(t, child))

	_, err = parent.Fork()
	assert.ErrorIs(t, err, vm.ErrClosed)
	assert.ErrorIs(t, update(t.Context(), parent, 1, 9, true), vm.ErrClosed)
}

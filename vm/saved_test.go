package vm_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

func savedState(t *testing.T, session *vm.Session) []byte {
	var saved bytes.Buffer
	require.NoError(t, session.Save(&saved))
	return saved.Bytes()
}

// The first release compiled stateful to these files, called add(2) and draw, and saved the session.
func TestRestoresSessionOfFirstRelease(t *testing.T) {
	program, err := vm.Open("testdata/stateful.bc")
	require.NoError(t, err)
	defer program.Close()
	saved, err := os.ReadFile("testdata/stateful.session")
	require.NoError(t, err)
	restored, replayed := program.NewSession(), program.NewSession()
	require.NoError(t, restored.Restore(saved))
	_, err = replayed.Call(t.Context(), "add", tensor.Scalar[float32](2))
	require.NoError(t, err)
	_, err = replayed.Call(t.Context(), "draw")
	require.NoError(t, err)
	assert.Equal(t, savedState(t, replayed), savedState(t, restored))

	out, err := restored.Call(t.Context(), "add", tensor.Scalar[float32](2))
	require.NoError(t, err)
	requireTensors(t, out, "3xf32=3")
	assert.ErrorContains(t, load(t, sumAndSwap).NewSession().Restore(saved), "no variables like")
}

func TestRestoreRefusesDamageAndOtherPrograms(t *testing.T) {
	session := load(t, stateful).NewSession()
	_, err := session.Call(t.Context(), "add", tensor.Scalar[float32](2))
	require.NoError(t, err)
	saved := savedState(t, session)
	for bit := range 8 * len(saved) {
		damaged := bytes.Clone(saved)
		damaged[bit/8] ^= 1 << (bit % 8)
		_ = session.Restore(damaged) // a few bits of the header mean nothing
		require.Equal(t, saved, savedState(t, session), "bit %d", bit)
	}
	other := load(t, strings.Replace(stateful, "add %old", "mul %old", 1))
	assert.ErrorContains(t, other.NewSession().Restore(saved), "from another program")
}

func TestSavedCacheHoldsOnlyWhatIsFilled(t *testing.T) {
	program := load(t, `var @cache: 1000x1001xf32 = 0
	public func @main(%x: f32, %at: i32) {
		%zero = constant 0 : i32
		%row = broadcast %x shape=[1,1001]
		%old = load variable=@cache
		%was = dynamic_slice %old, %at, %zero shape=[1,1001]
		%new = dynamic_update_slice %old, %row, %at, %zero
		store %new variable=@cache
		return %was
	}`)
	swap := func(session *vm.Session, x float32, at int32) []*tensor.Tensor {
		out, err := session.Call(t.Context(), "", tensor.Scalar(x), tensor.Scalar(at))
		require.NoError(t, err)
		return out
	}
	session, restored := program.NewSession(), program.NewSession()
	swap(session, 0, 0)
	empty := savedState(t, session)
	swap(session, 1, 3)
	swap(session, 2, 999)
	saved := savedState(t, session)
	assert.Less(t, len(saved), 3*4*1001)

	swap(restored, 9, 500)
	require.NoError(t, restored.Restore(saved))
	for at, want := range map[int32]string{2: "0", 3: "1", 4: "0", 500: "0", 999: "2"} {
		requireTensors(t, swap(restored, 7, at), "1x1001xf32="+want)
	}
	require.NoError(t, restored.Restore(empty))
	requireTensors(t, swap(restored, 7, 3), "1x1001xf32=0")
}

package budget

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// In a busy process, some call has always just left an arena idle or closed a session.
func TestARefusalComesWhileOthersKeepFreeing(t *testing.T) {
	var asked [owners]int
	a := New(100).Open(func(owner Owner) bool {
		asked[owner]++
		require.Less(t, asked[owner], 1000)
		return true
	})
	require.NoError(t, a.Take(Calls, 60))
	require.ErrorIs(t, a.Take(Calls, 60), ErrLimit)
	assert.Equal(t, 1, asked[Sessions], "each time costs a garbage collection")
}

func TestWhatIsLeftIdleDuringACollectionIsUsed(t *testing.T) {
	var a *Account
	isIdle := false
	a = New(100).Open(func(owner Owner) bool {
		isIdle = isIdle || owner == Sessions
		frees := isIdle && a.Held(owner) > 0
		if frees {
			a.Give(owner, a.Held(owner))
		}
		return frees
	})
	require.NoError(t, a.Take(Arenas, 60))
	assert.NoError(t, a.Take(Calls, 60))
}

func TestDiscardZeroesItsPartAlone(t *testing.T) {
	const size, start, end = 1 << 20, 5000, 300_000
	a := New(size).Open(nil)
	b, err := a.Alloc(Sessions, size)
	require.NoError(t, err)
	defer b.Free()
	want := bytes.Repeat([]byte{1}, size)
	copy(b.Bytes, want)
	clear(want[start:end])

	b.Discard(start, end)
	assert.True(t, bytes.Equal(want, b.Bytes))
	if b.isLazy {
		assert.EqualValues(t, size-(end-start), a.Held(Sessions))
	}
}

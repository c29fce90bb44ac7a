package mutate

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADamagedProtobufIsStillOne(t *testing.T) {
	message := []byte("\x08\x09\x3a\x0c\x0a\x08\x22\x04Relu\x18\x05\x10\x01\x42\x02\x10\x11")
	require.Equal(t, message, appendFields(nil, parseFields(message, 0)))
	changed := 0
	for seed := range uint64(200) {
		damaged := Protobuf(rand.New(rand.NewPCG(seed, 0)), message, message)
		require.Equal(t, damaged, appendFields(nil, parseFields(damaged, 0)))
		if !bytes.Equal(damaged, message) {
			changed++
		}
	}
	assert.Greater(t, changed, 100)
}

package bitpack

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNibbles(t *testing.T) {
	packed := []byte{0x10, 0x87, 0xf9, 0x3c, 0x8e, 0x07}
	for signed, elements := range map[bool][]byte{
		false: {0, 1, 7, 8, 9, 15, 12, 3, 14, 8, 7},
		true:  {0, 1, 7, 0xf8, 0xf9, 0xff, 0xfc, 3, 0xfe, 0xf8, 7},
	} {
		assert.Equal(t, packed, Pack(elements, 4))
		unpacked := make([]byte, len(elements))
		assert.True(t, Unpack(unpacked, packed, 4, signed))
		assert.Equal(t, elements, unpacked)
	}
}

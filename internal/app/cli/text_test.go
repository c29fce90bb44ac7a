package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEscape(t *testing.T) {
	assert.Equal(t, `größe "a\b" \x1b[2J\n\t\u202e\xff`+"\ufffd", Escape("größe \"a\\b\" \x1b[2J\n\t\u202e\xff\ufffd"))
}

func TestBytes(t *testing.T) {
	for text, want := range map[string]Bytes{"1000": 1000, "7B": 7, "2GiB": 2 << 30, "512MB": 512e6, "1.5k": 1500, "1 MiB": 1 << 20} {
		var b Bytes
		assert.NoError(t, b.Set(text))
		assert.Equal(t, want, b, text)
	}
	for _, text := range []string{"", "B", "GiB", "0", "-1MB", "nan", "1e30", "2XB"} {
		assert.Error(t, new(Bytes).Set(text), text)
	}
	assert.Equal(t, "1023 B 1.5 KiB 4.0 GiB", Bytes(1023).String()+" "+Bytes(1536).String()+" "+Bytes(4<<30).String())
}

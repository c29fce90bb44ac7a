// Package guided_test lets Go's fuzzer, which follows coverage, loose on the decoder. The script beside it runs that.
//
// It does not link the VM. Go's fuzzer reads every coverage counter in the binary after each input, so that
// would slow it several times over. What it keeps goes on to `amber-fuzz decoder --corpus`, which runs it.
package guided_test

import (
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/decoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/fuzz/internal/generate"
	"github.com/amber/amber/fuzz/internal/mutate"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
)

func FuzzDecoder(f *testing.F) {
	for seed := range uint64(400) {
		flat := mutate.Flatten(generate.Artifact(rand.New(rand.NewPCG(seed, 0))))
		_, err := decoder.Decode(mutate.Unflatten(flat))
		require.NoError(f, err)
		if len(flat) < 1500 {
			f.Add(flat)
		}
	}
	f.Fuzz(func(t *testing.T, flat []byte) {
		file, err := decoder.Read(mutate.Unflatten(flat), format.Current())
		if err == nil {
			_ = asm.Print(io.Discard, asm.Listing{Module: bridge.IR(file.Module)}) // a damaged constant is refused only now
			err = file.Verify()
		}
		if err != nil && strings.Contains(err.Error(), "internal error") {
			t.Fatal(err)
		}
	})
}

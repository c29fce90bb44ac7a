package tokenizer_test

import (
	"cmp"
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/tokenizer"
)

// A record is what Hugging Face's library made of one or two texts.
type record struct {
	Texts []string
	Bare  bool // and then special tokens were decoded too
	tokenizer.Encoding
	Bounds  []int // the offsets, flattened
	Decoded *string
}

// readCase reads a file of tools/tokenizer/reference.py.
func readCase(t testing.TB, path string) (source []byte, records []record) {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer func() { assert.NoError(t, file.Close()) }()
	unzipped, err := gzip.NewReader(file)
	require.NoError(t, err)
	values := json.NewDecoder(unzipped)
	require.NoError(t, values.Decode((*json.RawMessage)(&source)))
	for values.More() {
		var r record
		require.NoError(t, values.Decode(&r))
		r.Offsets = make([]tokenizer.Span, len(r.IDs))
		for i := range r.Offsets {
			r.Offsets[i] = tokenizer.Span{Start: r.Bounds[2*i], End: r.Bounds[2*i+1]}
		}
		records = append(records, r)
	}
	return source, records
}

func TestAgreesWithHuggingFace(t *testing.T) {
	folder := cmp.Or(os.Getenv("AMBER_TOKENIZER_CASES"), "testdata")
	paths, err := filepath.Glob(filepath.Join(folder, "*.json.gz"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".json.gz"), func(t *testing.T) {
			t.Parallel()
			source, records := readCase(t, path)
			tok, err := tokenizer.Parse(source)
			require.NoError(t, err)
			for _, r := range records {
				tok.Bare, tok.DecodeSpecial = r.Bare, r.Bare
				checkEncoding(t, tok, r)
				checkDecoding(t, tok, r)
			}
		})
	}
}

func checkEncoding(t *testing.T, tok *tokenizer.Tokenizer, r record) {
	got, err := tok.Encode(r.Texts[0])
	if len(r.Texts) == 2 {
		got, err = tok.EncodePair(r.Texts[0], r.Texts[1])
	}
	require.NoError(t, err)
	require.Equal(t, r.Encoding, got, "%+q", r.Texts)
}

func checkDecoding(t *testing.T, tok *tokenizer.Tokenizer, r record) {
	decoded, err := tok.Decode(r.IDs)
	require.NoError(t, err)
	if r.Decoded != nil {
		require.Equal(t, *r.Decoded, decoded)
	}
	require.Equal(t, decoded, strings.Join(stream(t, tok, r.IDs), ""))
}

// stream returns what a stream gives for each ID, and at the end.
func stream(t *testing.T, tok *tokenizer.Tokenizer, ids []int64) (parts []string) {
	s := tok.NewStream()
	for _, id := range ids {
		part, err := s.Next(id)
		require.NoError(t, err)
		parts = append(parts, part)
	}
	rest, err := s.Flush()
	require.NoError(t, err)
	return append(parts, rest)
}

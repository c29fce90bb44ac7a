package tokenizer_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/tokenizer"
)

// letters is a tokenizer in the manner of BERT's, whose model has no type as in older files.
const letters = `{
	"added_tokens": [{"content": "[SEP]", "special": true}, {"content": "[CLS]", "special": true}],
	"normalizer": {"type": "BertNormalizer"},
	"pre_tokenizer": {"type": "BertPreTokenizer"},
	"post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
	"decoder": {"type": "WordPiece", "prefix": "##", "cleanup": true},
	"model": {"unk_token": "?", "continuing_subword_prefix": "##", "max_input_chars_per_word": 9, "vocab": {
		"?": 0, "[PAD]": 1, "[CLS]": 2, "[SEP]": 3, "a": 4, "b": 5, "c": 6, "d": 7, "e": 8, "##s": 9}}
}`

func parse(t *testing.T, source string) *tokenizer.Tokenizer {
	tok, err := tokenizer.Parse([]byte(source))
	require.NoError(t, err)
	return tok
}

func trained(t *testing.T, name string) *tokenizer.Tokenizer {
	source, _ := readCase(t, filepath.Join("testdata", name+".json.gz"))
	return parse(t, string(source))
}

func Example() {
	tok, err := tokenizer.Parse([]byte(letters))
	if err != nil {
		panic(err)
	}
	encoding, _ := tok.Encode("Às B")
	text, _ := tok.Decode(encoding.IDs)
	fmt.Println(encoding.Tokens, encoding.IDs, encoding.Offsets, text)
	// Output: [[CLS] a ##s b [SEP]] [2 4 9 5 3] [{0 0} {0 2} {2 3} {4 5} {0 0}] as b
}

func TestBatchesAreRectangular(t *testing.T) {
	tok := parse(t, letters)
	tok.Padding.Length = 2 // less than the longest needs
	batch, err := tok.EncodePairs([][2]string{{"a", "b c"}, {"", "d"}})
	require.NoError(t, err)
	assert.Equal(t, tensor.FromSlice([]int64{2, 4, 3, 5, 6, 3, 2, 3, 7, 3, 1, 1}, 2, 6), batch.IDs)
	assert.Equal(t, []int64{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0}, tensor.Data[int64](batch.AttentionMask))
	assert.Equal(t, []int64{0, 0, 0, 1, 1, 1, 0, 0, 1, 1, 0, 0}, tensor.Data[int64](batch.TypeIDs))

	batch, err = tok.EncodeBatch(nil)
	require.NoError(t, err)
	assert.Empty(t, tensor.Data[int64](batch.IDs))
}

func TestTruncation(t *testing.T) {
	type settings = tokenizer.Truncation
	for want, truncation := range map[string]settings{
		"a b | a b c":                         {MaxLength: 8},
		"b | d e":                             {MaxLength: 6, Left: true},
		"a | a b c d e":                       {MaxLength: 9, Strategy: tokenizer.OnlyFirst},
		"a b | a b c, a b | c d e":            {MaxLength: 8, Overflow: true, Stride: 1},
		"a b | d e, a b | b c, a b | a":       {MaxLength: 7, Overflow: true, Left: true},
		"a b | a":                             {MaxLength: 6, Strategy: tokenizer.OnlySecond},
		"the model adds 3 of its own":         {MaxLength: 2},
		"the text that may be cut has only 2": {MaxLength: 8, Strategy: tokenizer.OnlyFirst},
		"a stride of 3 does not fit in the 3": {MaxLength: 8, Overflow: true, Stride: 3},
		"a stride of 0 does not fit in the 0": {MaxLength: 3, Overflow: true},
		"truncation to 8 tokens: unknown":     {MaxLength: 8, Strategy: 7},
	} {
		tok := parse(t, letters)
		tok.Truncation = truncation
		e, err := tok.EncodePair("a b", "a b c d e")
		if !strings.Contains(want, "|") {
			assert.ErrorContains(t, err, want)
			continue
		}
		require.NoError(t, err)
		var got []string
		for _, window := range append([]tokenizer.Encoding{e}, e.Overflow...) {
			assert.Len(t, window.IDs, truncation.MaxLength)
			tokens := strings.TrimSuffix(strings.Join(window.Tokens[1:], " "), " [PAD]")
			got = append(got, strings.TrimSuffix(tokens, " [SEP]"))
		}
		assert.Equal(t, want, strings.ReplaceAll(strings.Join(got, ", "), "[SEP]", "|"))
	}
}

func TestIgnoreSpecial(t *testing.T) {
	tok := parse(t, letters)
	guarded := *tok
	guarded.IgnoreSpecial = true
	for tok, want := range map[*tokenizer.Tokenizer][]int64{tok: {2, 4, 3, 3}, &guarded: {2, 4, 0, 0, 0, 3}} {
		e, err := tok.Encode("a[SEP]")
		require.NoError(t, err)
		assert.Equal(t, want, e.IDs)
	}
}

func TestStreamHoldsBackIncompleteCharacters(t *testing.T) {
	tok := trained(t, "llama2")
	var ids []int64
	for _, token := range []string{"a", "<0xC3>", "</s>", "<0xA9>", "<0xFF>", "▁", "a", "<0xE2>"} {
		id, ok := tok.ID(token)
		require.True(t, ok, token)
		ids = append(ids, id)
	}
	want := []string{"a", "", "", "é", "", "\ufffd ", "a", "", "", "\ufffd"}
	assert.Equal(t, want, stream(t, tok, append(ids, -1)))
}

func TestLongRunsTakeLinearTime(t *testing.T) {
	for _, name := range []string{"bert", "roberta", "llama3", "llama2", "t5", "qwen"} {
		tok := trained(t, name)
		for _, unit := range []string{" ", "e", "\u0301\u0323"} {
			_, err := tok.Encode(strings.Repeat(unit, 50_000) + ".")
			require.NoError(t, err, name)
		}
	}
}

func TestBadFiles(t *testing.T) {
	for want, part := range map[string]string{
		`it has no "model"`:                         `{"model": null}`,
		`model: no "vocab"`:                         `{"model": {}}`,
		`model: BPE: merge 0 needs "aa"`:            `{"model": {"vocab": {"a": 0}, "merges": ["a a"]}}`,
		`model: BPE: merge 0, ["a"], is not a pair`: `{"model": {"vocab": {"a": 0}, "merges": [["a"]]}}`,
		`model: Unigram: unk_id 1 is not in`:        `{"model": {"vocab": [["a", 0]], "unk_id": 1}}`,
		`normalizer: Rot13: this type is not`:       `{"normalizer": {"type": "Rot13"}}`,
		`precompiled_charsmap is cut short`:         `{"normalizer": {"type": "Precompiled", "precompiled_charsmap": "/////w=="}}`,
		`pre_tokenizer: Split: error parsing`:       `{"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "("}}}`,
		`"[:" within a class is not supported`:      `{"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "[[:alpha:]]"}}}`,
		`unknown behavior "Odd"`:                    `{"pre_tokenizer": {"type": "Punctuation", "behavior": "Odd"}}`,
		`single: item 0 is neither`:                 `{"post_processor": {"type": "TemplateProcessing", "single": [{}]}}`,
		`decoder: no "type"`:                        `{"decoder": {}}`,
		`padding: padding to -1 tokens`:             `{"padding": {"strategy": {"Fixed": -1}}}`,
		`padding: padding to 2000000 tokens`:        `{"padding": {"strategy": {"Fixed": 2000000}}}`,
	} {
		var file map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(letters), &file))
		require.NoError(t, json.Unmarshal([]byte(part), &file))
		source, err := json.Marshal(file)
		require.NoError(t, err)
		_, err = tokenizer.Parse(source)
		assert.ErrorContains(t, err, want)
	}
	_, err := tokenizer.Load("tokenizer.go")
	assert.ErrorContains(t, err, "tokenizer.go: not a tokenizer.json")
	_, err = new(tokenizer.Tokenizer).Encode("a")
	assert.ErrorContains(t, err, "did not come from Load or Parse")
}

// FuzzTokenizer checks that no file and no text panics, and that offsets are whole characters of the text.
func FuzzTokenizer(f *testing.F) {
	const hard = "\x7f a[SEP]  É\xff\u0301ﬃ<mask> \t😀 "
	f.Add([]byte(letters), hard)
	paths, err := filepath.Glob("testdata/*.json.gz")
	require.NoError(f, err)
	for _, path := range paths {
		source, _ := readCase(f, path)
		f.Add(source, hard)
	}
	f.Fuzz(func(t *testing.T, source []byte, text string) {
		tok, err := tokenizer.Parse(source)
		if err != nil || max(tok.Padding.Length, tok.Padding.MultipleOf) > 1000 {
			return
		}
		e, err := tok.EncodePair(text, text)
		if err != nil {
			return
		}
		for _, span := range e.Offsets {
			part := text[span.Start:span.End]
			assert.True(t, utf8.ValidString(part) || !utf8.ValidString(text), "%v cuts a character", span)
		}
		stream(t, tok, e.IDs)
	})
}

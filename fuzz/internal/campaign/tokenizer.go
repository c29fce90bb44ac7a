package campaign

import (
	"errors"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/tokenizer"
)

// tokenizerReader reads a tokenizer.json, and takes some text through it and back.
func tokenizerReader() Reader {
	return Reader{Name: "tokenizer", Seeds: tokenizerSeeds, Read: func(data []byte) ([]*tensor.Tensor, error) {
		t, err := tokenizer.Parse(data)
		if err != nil {
			return nil, err
		}
		const text = " Ab ab<s>  bä\u0301 12, \U0001F600\n"
		encoding, encodeErr := t.EncodePair(text, "a b")
		_, batchErr := t.EncodeBatch([]string{text, ""})
		_, decodeErr := t.Decode(encoding.IDs)
		return nil, errors.Join(encodeErr, batchErr, decodeErr)
	}}
}

var tokenizerSeeds = []string{`{
"truncation": {"max_length": 12, "stride": 0, "strategy": "LongestFirst", "direction": "Right"},
"padding": {"strategy": {"Fixed": 16}, "direction": "Right", "pad_to_multiple_of": 8, "pad_id": 0, "pad_type_id": 0, "pad_token": "<s>"},
"added_tokens": [{"id": 0, "content": "<s>", "single_word": false, "lstrip": true, "rstrip": false, "normalized": false, "special": true}],
"normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "strip_accents": null, "lowercase": true},
"pre_tokenizer": {"type": "BertPreTokenizer"},
"post_processor": {"type": "BertProcessing", "sep": ["<s>", 0], "cls": ["<s>", 0]},
"decoder": {"type": "WordPiece", "prefix": "##", "cleanup": true},
"model": {"type": "WordPiece", "unk_token": "?", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100,
  "vocab": {"<s>": 0, "?": 1, "a": 2, "##b": 3, "b": 4}}
}`, `{
"normalizer": {"type": "Sequence", "normalizers": [{"type": "NFC"}, {"type": "Strip", "strip_left": true, "strip_right": false}]},
"pre_tokenizer": {"type": "Sequence", "pretokenizers": [
  {"type": "Split", "pattern": {"Regex": "\\p{N}{1,3}| ?\\p{L}+|\\s+(?!\\S)"}, "behavior": "Isolated", "invert": false},
  {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": false}]},
"post_processor": {"type": "ByteLevel", "add_prefix_space": true, "trim_offsets": true, "use_regex": true},
"decoder": {"type": "ByteLevel", "add_prefix_space": true, "trim_offsets": true, "use_regex": true},
"model": {"type": "BPE", "unk_token": "?", "fuse_unk": true, "byte_fallback": false, "ignore_merges": false,
  "vocab": {"?": 0, "a": 1, "b": 2, "Ġ": 3, "ab": 4, "Ġab": 5}, "merges": [["a", "b"], ["Ġ", "ab"]]}
}`, `{
"normalizer": {"type": "Replace", "pattern": {"String": "  "}, "content": " "},
"pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": true},
"post_processor": {"type": "TemplateProcessing",
  "single": [{"Sequence": {"id": "A", "type_id": 0}}, {"SpecialToken": {"id": "<s>", "type_id": 0}}],
  "pair": [{"Sequence": {"id": "A", "type_id": 0}}, {"Sequence": {"id": "B", "type_id": 1}}],
  "special_tokens": {"<s>": {"id": "<s>", "ids": [1], "tokens": ["<s>"]}}},
"decoder": {"type": "Sequence", "decoders": [{"type": "ByteFallback"}, {"type": "Fuse"}, {"type": "Strip", "content": "▁", "start": 1, "stop": 0}]},
"model": {"type": "Unigram", "unk_id": 0, "byte_fallback": true,
  "vocab": [["?", 0], ["<s>", 0], ["▁", -1.5], ["a", -2], ["▁ab", -3], ["<0x0A>", -9]]}
}`}

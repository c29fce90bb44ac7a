// Package normalize builds the "normalizer" of a tokenizer.json, which cleans text before it is split.
package normalize

import (
	"encoding/json"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/amber/amber/tokenizer/internal/config"
	"github.com/amber/amber/tokenizer/internal/text"
)

// A Normalizer is a series of edits.
type Normalizer []step

type step func(text.Text) (text.Text, error)

// Apply returns the normalized text.
func (n Normalizer) Apply(t text.Text) (_ text.Text, err error) {
	for _, step := range n {
		if t, err = step(t); err != nil {
			break
		}
	}
	return t, err
}

type settings struct {
	bert
	StripLeft  bool               `json:"strip_left"`
	StripRight bool               `json:"strip_right"`
	Prepend    string             `json:"prepend"`
	Pattern    text.PatternSource `json:"pattern"`
	Content    string             `json:"content"`
	Charsmap   []byte             `json:"precompiled_charsmap"`
}

// Parse reads a normalizer.
func Parse(raw json.RawMessage) (Normalizer, error) {
	defaults := settings{bert: bert{CleanText: true, SpaceIdeographs: true, Lowercase: true}}
	return config.Build(raw, "normalizers", defaults, build)
}

func build(kind string, s settings) (step, error) {
	var edit func(text.Text) text.Text
	switch kind {
	case "BertNormalizer":
		edit = s.apply
	case "NFC", "NFD", "NFKC", "NFKD":
		form := map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}[kind]
		edit = func(t text.Text) text.Text { return toForm(t, form) }
	case "Lowercase":
		edit = func(t text.Text) text.Text { return t.Expand(appendLower) }
	case "StripAccents":
		edit = func(t text.Text) text.Text { return t.Remove(text.IsMark) }
	case "Strip":
		edit = func(t text.Text) text.Text { return strip(t, s.StripLeft, s.StripRight) }
	case "Prepend":
		edit = func(t text.Text) text.Text { return t.Prepend(s.Prepend) }
	case "Nmt":
		edit = func(t text.Text) text.Text { return t.Expand(appendForTranslation) }
	case "ByteLevel":
		edit = text.Text.SpellBytes
	case "Precompiled":
		table, err := parseCharsmap(s.Charsmap)
		if err != nil {
			return nil, err
		}
		edit = table.apply
	case "Replace":
		return replace(s.Pattern, s.Content)
	default:
		return nil, config.ErrUnknownType
	}
	return func(t text.Text) (text.Text, error) { return edit(t), nil }, nil
}

func replace(source text.PatternSource, content string) (step, error) {
	pattern, err := source.Compile()
	return func(t text.Text) (text.Text, error) {
		matches, err := pattern(t.S)
		return t.Replace(matches, content), err
	}, err
}

func strip(t text.Text, left, right bool) text.Text {
	if left {
		rest := strings.TrimLeftFunc(t.S, unicode.IsSpace)
		t = t.Slice(len(t.S)-len(rest), len(t.S))
	}
	if right {
		t = t.Slice(0, len(strings.TrimRightFunc(t.S, unicode.IsSpace)))
	}
	return t
}

func appendLower(to []rune, r rune) []rune {
	if r == 'İ' { // the one letter whose lower case is two characters
		return append(to, 'i', '\u0307')
	}
	return append(to, unicode.ToLower(r))
}

// appendForTranslation cleans up as SentencePiece does for machine translation.
func appendForTranslation(to []rune, r rune) []rune {
	switch {
	case strings.ContainsRune("\t\n\f\r\u1680\u200b\u200c\u200d\u200e\u200f\u2028\u2029▁\ufeff\ufffd", r):
		return append(to, ' ')
	case 0 < r && r < ' ', r == 0x7F, r == 0x8F, r == 0x9F:
		return to
	}
	return append(to, r)
}

package normalize

import (
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/amber/amber/tokenizer/internal/text"
)

type bert struct {
	CleanText       bool  `json:"clean_text"`
	SpaceIdeographs bool  `json:"handle_chinese_chars"`
	StripAccents    *bool `json:"strip_accents"` // as Lowercase, if null
	Lowercase       bool  `json:"lowercase"`
}

// ideographs are the blocks whose characters BERT takes for words.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x3400, Hi: 0x4DBF, Stride: 1},
		{Lo: 0x4E00, Hi: 0x9FFF, Stride: 1},
		{Lo: 0xF900, Hi: 0xFAFF, Stride: 1},
	},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1},
		{Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1},
		{Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}

func (b bert) apply(t text.Text) text.Text {
	t = t.Expand(b.appendClean)
	stripAccents := b.Lowercase
	if b.StripAccents != nil {
		stripAccents = *b.StripAccents
	}
	if stripAccents {
		t = toForm(t, norm.NFD).Remove(text.IsNonspacingMark)
	}
	if b.Lowercase {
		t = t.Expand(appendLower)
	}
	return t
}

func (b bert) appendClean(to []rune, r rune) []rune {
	switch {
	case b.SpaceIdeographs && unicode.Is(ideographs, r):
		return append(to, ' ', r, ' ')
	case !b.CleanText:
	case r == '\t', r == '\n', r == '\r':
		r = ' '
	case r == unicode.ReplacementChar, text.IsControl(r):
		return to
	case unicode.IsSpace(r):
		r = ' '
	}
	return append(to, r)
}

package tokenizer

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/amber/amber/tokenizer/internal/text"
)

// A layout is the "post_processor" of a tokenizer.json: how the tokens of texts make a model's input.
type layout struct {
	single, pair template
	trimOffsets  bool // offsets leave out the spaces at the ends of a token
	prefixSpace  bool // but for one before the first, which was not in the text
}

type template []slot

// A slot is the place of a text's tokens, or with a sequence of -1 a token that is always there.
type slot struct {
	sequence int
	typeID   int64
	token    token
}

func fixed(id int64, name string, typeID int64) slot {
	return slot{sequence: -1, typeID: typeID, token: token{id: id, text: name, word: -1}}
}

func (s slot) isFixed() bool { return s.sequence < 0 }

func (t template) fixedTokens() (count int) {
	for _, s := range t {
		if s.isFixed() {
			count++
		}
	}
	return count
}

func (l layout) template(texts int, bare bool) template {
	t := l.single
	if texts == 2 {
		t = l.pair
	}
	if bare {
		return slices.DeleteFunc(slices.Clone(t), slot.isFixed)
	}
	return t
}

// assemble fills a template with the sequences of tokens that were found in the texts.
func (l layout) assemble(t template, sequences [][]token, texts []string) Encoding {
	size := len(t)
	for _, sequence := range sequences {
		size += len(sequence)
	}
	e := Encoding{
		IDs: make([]int64, 0, size), AttentionMask: make([]int64, 0, size), TypeIDs: make([]int64, 0, size),
		Tokens: make([]string, 0, size), Sequences: make([]int, 0, size), Offsets: make([]Span, 0, size),
		Words: make([]int, 0, size),
	}
	for _, s := range t {
		if s.isFixed() {
			e.append(s.token, s)
			continue
		}
		for i, token := range sequences[s.sequence] {
			if l.trimOffsets {
				token.origin = l.trim(token, i == 0, texts[s.sequence])
			}
			e.append(token, s)
		}
	}
	return e
}

func (e *Encoding) append(t token, s slot) {
	e.IDs = append(e.IDs, t.id)
	e.AttentionMask = append(e.AttentionMask, 1)
	e.TypeIDs = append(e.TypeIDs, s.typeID)
	e.Tokens = append(e.Tokens, t.text)
	e.Sequences = append(e.Sequences, s.sequence)
	e.Offsets = append(e.Offsets, t.origin)
	e.Words = append(e.Words, t.word)
}

// trim returns the origin of a token, less a character for each space at its ends.
func (l layout) trim(t token, first bool, source string) Span {
	isSpace := func(r rune) bool { return r == text.SpelledSpace || unicode.IsSpace(r) }
	length := utf8.RuneCountInString(t.text)
	leading := length - utf8.RuneCountInString(strings.TrimLeftFunc(t.text, isSpace))
	trailing := length - utf8.RuneCountInString(strings.TrimRightFunc(t.text, isSpace))
	span := t.origin
	if l.prefixSpace && leading == 1 && (first || span.Start == 0) {
		leading = 0
	}
	for range leading {
		_, size := utf8.DecodeRuneInString(source[span.Start:span.End])
		span.Start += size
	}
	for range trailing {
		_, size := utf8.DecodeLastRuneInString(source[span.Start:span.End])
		span.End -= size
	}
	return span
}

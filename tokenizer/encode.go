package tokenizer

import (
	"github.com/amber/amber/tokenizer/internal/model"
	"github.com/amber/amber/tokenizer/internal/text"
)

// An Encoding is the tokens of a text or of a pair of texts. Each slice but Overflow has an element for each token.
type Encoding struct {
	IDs           []int64 // the input_ids of a model
	AttentionMask []int64 // 0 for padding, and otherwise 1
	TypeIDs       []int64 // its token_type_ids

	Tokens []string // spelled as in the vocabulary
	// Sequences says which text each token is from: 0, 1 for the second of a pair,
	// or -1 for padding and for the tokens put around the texts.
	Sequences []int
	Offsets   []Span // where in that text
	Words     []int  // in which of its words, counted from 0, or -1

	// Overflow has what truncation cut off, as further encodings, if [Truncation.Overflow] asks for it.
	Overflow []Encoding
}

// A Span is the bytes text[Start:End]. It never cuts a character: tokens that share one each have all of it.
type Span struct{ Start, End int }

// A token is a column of an Encoding.
type token struct {
	id     int64
	text   string
	origin Span
	word   int
}

// Encode returns the tokens of a text. Bytes that are not UTF-8 are read as U+FFFD.
func (t *Tokenizer) Encode(text string) (Encoding, error) { return t.encodePadded(text) }

// EncodePair returns the tokens of two texts that a model takes as one input, such as a question and a passage.
func (t *Tokenizer) EncodePair(first, second string) (Encoding, error) {
	return t.encodePadded(first, second)
}

func (t *Tokenizer) encodePadded(texts ...string) (Encoding, error) {
	e, err := t.encode(texts)
	if err != nil {
		return Encoding{}, err
	}
	t.pad(&e, t.Padding.lengthFor(len(e.IDs)))
	return e, nil
}

// encode returns the tokens of one or two texts, without padding.
func (t *Tokenizer) encode(texts []string) (Encoding, error) {
	if err := t.check(); err != nil {
		return Encoding{}, err
	}
	sequences := make([][]token, len(texts))
	for i, source := range texts {
		var err error
		if sequences[i], err = t.tokenize(source); err != nil {
			return Encoding{}, err
		}
	}
	template := t.layout.template(len(texts), t.Bare)
	windows, err := t.Truncation.windows(sequences, template.fixedTokens())
	if err != nil {
		return Encoding{}, err
	}
	e := t.layout.assemble(template, windows[0], texts)
	for _, window := range windows[1:] {
		e.Overflow = append(e.Overflow, t.layout.assemble(template, window, texts))
	}
	return e, nil
}

// check reports settings that nothing can be encoded with.
func (t *Tokenizer) check() error {
	if !t.loaded() {
		return errNotLoaded
	}
	return t.Padding.check()
}

// segments returns the added tokens in a source, and the normalized text between them.
func (t *Tokenizer) segments(source string) ([]segment, error) {
	var segments []segment
	for _, s := range t.added.raw.segments(text.New(source), t.IgnoreSpecial) {
		if s.token != nil {
			segments = append(segments, s)
			continue
		}
		normalized, err := t.normalizer.Apply(s.Text)
		if err != nil {
			return nil, err
		}
		segments = append(segments, t.added.normalized.segments(normalized, t.IgnoreSpecial)...)
	}
	return segments, nil
}

func (t *Tokenizer) tokenize(source string) ([]token, error) {
	segments, err := t.segments(source)
	if err != nil {
		return nil, err
	}
	var tokens []token
	var pieces []model.Token
	wordCount := 0
	for _, s := range segments {
		if s.token != nil {
			tokens = append(tokens, token{s.token.id, s.S, Span(s.Origin(0, len(s.S))), wordCount})
			wordCount++
			continue
		}
		words, err := t.splitter.Words(s.Text)
		if err != nil {
			return nil, err
		}
		for _, word := range words {
			if pieces, err = t.model.Append(pieces[:0], word.S); err != nil {
				return nil, err
			}
			for _, piece := range pieces {
				tokens = append(tokens, token{piece.ID, piece.Text, Span(word.Origin(piece.Start, piece.End)), wordCount})
			}
			wordCount++
		}
	}
	return tokens, nil
}

// Package model builds the "model" of a tokenizer.json, which cuts a word into tokens of a vocabulary.
package model

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/amber/amber/tokenizer/internal/config"
)

// A Token is an entry of the vocabulary, found in the bytes of a word from Start up to End.
type Token struct {
	ID         int64
	Text       string
	Start, End int
}

// A Model is a vocabulary and a way to cut words.
type Model struct {
	*Vocabulary
	// Append appends the tokens of a word that is not empty.
	Append func(tokens []Token, word string) ([]Token, error)
}

// Settings are the fields of all kinds of model.
type Settings struct {
	Type         string          `json:"type"`
	Vocab        json.RawMessage `json:"vocab"`
	Merges       json.RawMessage `json:"merges"`
	Unknown      *string         `json:"unk_token"`
	UnknownID    *int64          `json:"unk_id"`
	Prefix       string          `json:"continuing_subword_prefix"`
	Suffix       string          `json:"end_of_word_suffix"`
	MaxWordChars *int            `json:"max_input_chars_per_word"`
	FuseUnknown  bool            `json:"fuse_unk"`
	ByteFallback bool            `json:"byte_fallback"`
	IgnoreMerges bool            `json:"ignore_merges"`
}

// kind returns the model's type, which older files leave to be told from its fields.
func (s *Settings) kind() string {
	switch {
	case s.Type != "":
		return s.Type
	case s.Merges != nil:
		return "BPE"
	case s.Vocab[0] == '[':
		return "Unigram"
	case s.MaxWordChars != nil:
		return "WordPiece"
	}
	return "WordLevel"
}

var builders = map[string]func(*Settings) (Model, error){
	"BPE":       newBPE,
	"Unigram":   newUnigram,
	"WordPiece": newWordPiece,
	"WordLevel": newWordLevel,
}

// New builds a model.
func New(s *Settings) (Model, error) {
	if len(s.Vocab) == 0 {
		return Model{}, errors.New(`no "vocab"`)
	}
	build, ok := builders[s.kind()]
	if !ok {
		return Model{}, fmt.Errorf("%s: %w", s.kind(), config.ErrUnknownType)
	}
	m, err := build(s)
	if err != nil {
		return Model{}, fmt.Errorf("%s: %w", s.kind(), err)
	}
	return m, nil
}

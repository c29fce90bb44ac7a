package model

import (
	"encoding/json"
	"fmt"
)

// A Vocabulary numbers tokens.
type Vocabulary struct {
	IDs     map[string]int64
	Texts   map[int64]string
	Count   int    // of entries, which added tokens are numbered after
	longest int    // the size in bytes of the longest token
	unknown string // the token for what no other covers
}

func newVocabulary(count int) *Vocabulary {
	return &Vocabulary{IDs: make(map[string]int64, count), Texts: make(map[int64]string, count), Count: count}
}

// parseVocabulary reads a vocabulary that maps tokens to their IDs.
func parseVocabulary(s *Settings) (*Vocabulary, error) {
	var ids map[string]uint32
	if err := json.Unmarshal(s.Vocab, &ids); err != nil {
		return nil, fmt.Errorf("vocab: %w", err)
	}
	v := newVocabulary(len(ids))
	for token, id := range ids {
		v.add(token, int64(id))
	}
	if s.Unknown != nil {
		v.unknown = *s.Unknown
	}
	return v, nil
}

func (v *Vocabulary) add(token string, id int64) {
	v.IDs[token] = id
	// Of tokens that share an ID, the same one must win whatever order they come in.
	v.Texts[id] = max(v.Texts[id], token)
	v.longest = max(v.longest, len(token))
}

// appendUnknown appends the token that stands for a part of a word that the vocabulary lacks.
func (v *Vocabulary) appendUnknown(tokens []Token, word string, start, end int) ([]Token, error) {
	id, ok := v.IDs[v.unknown]
	if !ok {
		return nil, errUnknown(word[start:end])
	}
	return append(tokens, Token{id, v.unknown, start, end}), nil
}

func errUnknown(piece string) error {
	return fmt.Errorf("the vocabulary has neither %.40q nor a token for unknown text", piece)
}

// byteTokens returns the tokens of the form <0x41> that spell s, or nil if one is missing.
func (v *Vocabulary) byteTokens(s string) []Token {
	tokens := make([]Token, len(s))
	for i := range len(s) {
		name := fmt.Sprintf("<0x%02X>", s[i])
		id, ok := v.IDs[name]
		if !ok {
			return nil
		}
		tokens[i] = Token{ID: id, Text: name}
	}
	return tokens
}

package model

import "unicode/utf8"

// newWordLevel builds the model that takes words whole.
func newWordLevel(s *Settings) (Model, error) {
	v, err := parseVocabulary(s)
	return Model{v, func(tokens []Token, word string) ([]Token, error) {
		if id, ok := v.IDs[word]; ok {
			return append(tokens, Token{id, word, 0, len(word)}), nil
		}
		return v.appendUnknown(tokens, word, 0, len(word))
	}}, err
}

// wordPiece takes the longest token that fits, again and again.
type wordPiece struct {
	*Vocabulary
	prefix   string // of tokens that do not start a word
	maxChars int
}

func newWordPiece(s *Settings) (Model, error) {
	v, err := parseVocabulary(s)
	w := wordPiece{Vocabulary: v, prefix: s.Prefix, maxChars: 100}
	if s.MaxWordChars != nil {
		w.maxChars = *s.MaxWordChars
	}
	return Model{v, w.append}, err
}

func (w wordPiece) append(tokens []Token, word string) ([]Token, error) {
	if utf8.RuneCountInString(word) > w.maxChars {
		return w.appendUnknown(tokens, word, 0, len(word))
	}
	before := len(tokens)
	for start := 0; start < len(word); {
		token, ok := w.longestAt(word, start)
		if !ok {
			return w.appendUnknown(tokens[:before], word, 0, len(word))
		}
		tokens = append(tokens, token)
		start = token.End
	}
	return tokens, nil
}

func (w wordPiece) longestAt(word string, start int) (Token, bool) {
	end := min(len(word), start+w.longest)
	key := word[start:end]
	if start > 0 {
		key = w.prefix + key
	}
	for ; end > start; end-- {
		if id, ok := w.IDs[key]; ok {
			return Token{id, key, start, end}, true
		}
		key = key[:len(key)-1]
	}
	return Token{}, false
}

package tokenizer

import "strings"

// Decode returns the text that IDs stand for. It skips special tokens, unless [Tokenizer.DecodeSpecial]
// is set, and IDs that have no token: many models have more outputs than their vocabulary has entries.
func (t *Tokenizer) Decode(ids []int64) (string, error) {
	if !t.loaded() {
		return "", errNotLoaded
	}
	tokens := make([]string, 0, len(ids))
	for _, id := range ids {
		if token, ok := t.decodable(id); ok {
			tokens = append(tokens, token)
		}
	}
	return t.decoder.Text(tokens)
}

// decodable returns the token that the decoder gets for an ID, if any.
func (t *Tokenizer) decodable(id int64) (string, bool) {
	if added, ok := t.added.byID[id]; ok {
		return added.spelling, t.DecodeSpecial || !added.Special
	}
	token, ok := t.model.Texts[id]
	return token, ok
}

// A Stream decodes IDs one at a time, as a model generates them. Decoding each by itself would
// lose the spaces between words and break the characters that take several tokens.
// A Stream is for one goroutine.
type Stream struct {
	tokenizer *Tokenizer
	// tokens starts with those whose text was returned last, which the next are decoded after.
	tokens   []string
	returned int
}

// NewStream returns a stream at the start of a text. To continue a prompt, pass it the prompt's IDs first.
func (t *Tokenizer) NewStream() *Stream { return &Stream{tokenizer: t} }

// Next returns the text that an ID adds, which is empty while a character is incomplete.
func (s *Stream) Next(id int64) (string, error) {
	if !s.tokenizer.loaded() {
		return "", errNotLoaded
	}
	token, ok := s.tokenizer.decodable(id)
	if !ok {
		return "", nil
	}
	s.tokens = append(s.tokens, token)
	text, err := s.pending()
	if err != nil || text == "" || strings.HasSuffix(text, "\ufffd") {
		return "", err
	}
	s.advance()
	return text, nil
}

// Flush returns what Next has held back, with U+FFFD for an incomplete character. Call it after the last ID.
func (s *Stream) Flush() (string, error) {
	if len(s.tokens) == s.returned {
		return "", nil
	}
	text, err := s.pending()
	s.advance()
	return text, err
}

func (s *Stream) advance() {
	s.tokens = s.tokens[s.returned:]
	s.returned = len(s.tokens)
}

// pending returns the text of the tokens that are yet to be returned.
func (s *Stream) pending() (string, error) {
	decoder := s.tokenizer.decoder
	before, err := decoder.Text(s.tokens[:s.returned])
	if err != nil {
		return "", err
	}
	all, err := decoder.Text(s.tokens)
	if text, ok := strings.CutPrefix(all, before); ok || err != nil {
		return text, err
	}
	// A stray byte spoils the whole run of byte tokens that it is in, but what was returned stands.
	return decoder.Text(s.tokens[s.returned:])
}

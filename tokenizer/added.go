package tokenizer

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/amber/amber/tokenizer/internal/model"
	"github.com/amber/amber/tokenizer/internal/normalize"
	"github.com/amber/amber/tokenizer/internal/text"
)

// An addedToken is found in a text before that is split into words, and is never cut.
type addedToken struct {
	Content    string `json:"content"`
	Special    bool   `json:"special"`
	SingleWord bool   `json:"single_word"` // not found inside a word
	StripLeft  bool   `json:"lstrip"`      // takes the white space before it along
	StripRight bool   `json:"rstrip"`
	Normalized bool   `json:"normalized"` // found in the normalized text

	id       int64
	spelling string // Content, normalized if the token is
}

type addedTokens struct {
	ids             map[string]int64
	byID            map[int64]*addedToken
	nextID          int64
	raw, normalized finder
}

// newAddedTokens numbers tokens as Hugging Face's library does, which ignores the IDs in the file.
func newAddedTokens(tokens []addedToken, v *model.Vocabulary, normalizer normalize.Normalizer) (*addedTokens, error) {
	a := &addedTokens{ids: map[string]int64{}, byID: map[int64]*addedToken{}, nextID: int64(v.Count)}
	for _, token := range tokens {
		if token.Content == "" {
			continue
		}
		var known bool
		if token.id, known = a.ids[token.Content]; !known {
			token.id, known = v.IDs[token.Content]
		}
		if !known {
			token.id = a.nextID
			a.nextID++
		}
		token.spelling = token.Content
		finder := &a.raw
		if token.Normalized {
			normalized, err := normalizer.Apply(text.New(token.Content))
			if err != nil {
				return nil, err
			}
			token.spelling = normalized.S
			finder = &a.normalized
		}
		finder.add(&token)
		a.ids[token.Content] = token.id
		a.byID[token.id] = &token
	}
	return a, nil
}

// A finder finds the leftmost of its tokens in a text, and of those the longest.
type finder struct {
	tokens map[string]*addedToken
	sizes  [256][]int // of the tokens that start with each byte, ascending
}

func (f *finder) add(token *addedToken) {
	if token.spelling == "" {
		return
	}
	if f.tokens == nil {
		f.tokens = map[string]*addedToken{}
	}
	f.tokens[token.spelling] = token
	sizes := &f.sizes[token.spelling[0]]
	if i, found := slices.BinarySearch(*sizes, len(token.spelling)); !found {
		*sizes = slices.Insert(*sizes, i, len(token.spelling))
	}
}

// longestPrefix returns the longest token that s starts with, or nil.
func (f *finder) longestPrefix(s string) *addedToken {
	for _, size := range slices.Backward(f.sizes[s[0]]) {
		if size > len(s) {
			continue
		}
		if token := f.tokens[s[:size]]; token != nil {
			return token
		}
	}
	return nil
}

// A segment is an added token, or with a nil token the text between two. It is not empty.
type segment struct {
	text.Text
	token *addedToken
}

func (f *finder) segments(t text.Text, ignoreSpecial bool) []segment {
	var segments []segment
	done := 0
	for at := 0; at < len(t.S); {
		token := f.longestPrefix(t.S[at:])
		if token == nil {
			at++
			continue
		}
		start, end := at, at+len(token.spelling)
		at = end
		if token.Special && ignoreSpecial || token.SingleWord && touchesWord(t.S[:start], t.S[end:]) {
			continue
		}
		if token.StripLeft {
			start = done + len(strings.TrimRightFunc(t.S[done:max(done, start)], unicode.IsSpace))
		}
		if token.StripRight {
			end = len(t.S) - len(strings.TrimLeftFunc(t.S[end:], unicode.IsSpace))
		}
		if done < start {
			segments = append(segments, segment{Text: t.Slice(done, start)})
		}
		if start < end {
			segments = append(segments, segment{t.Slice(start, end), token})
			done = end
		}
	}
	if done < len(t.S) {
		segments = append(segments, segment{Text: t.Slice(done, len(t.S))})
	}
	return segments
}

func touchesWord(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	first, _ := utf8.DecodeRuneInString(after)
	return text.IsWord(last) || text.IsWord(first)
}

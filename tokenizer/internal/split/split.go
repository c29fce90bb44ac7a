// Package split builds the "pre_tokenizer" of a tokenizer.json, which cuts text into the words that a model sees.
package split

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"github.com/amber/amber/tokenizer/internal/config"
	"github.com/amber/amber/tokenizer/internal/text"
)

// A Splitter is a series of steps, each of which cuts up the words of the one before.
type Splitter []step

// A step appends the words of a text. Neither the text nor any word is empty.
type step func(words []text.Text, t text.Text) ([]text.Text, error)

// Words returns the words of a text that is not empty.
func (s Splitter) Words(t text.Text) ([]text.Text, error) { return s.appendWords(nil, t) }

func (s Splitter) appendWords(words []text.Text, t text.Text) (_ []text.Text, err error) {
	parts := []text.Text{t}
	for _, step := range s {
		finer := make([]text.Text, 0, len(parts))
		for _, part := range parts {
			if finer, err = step(finer, part); err != nil {
				return nil, err
			}
		}
		parts = finer
	}
	return append(words, parts...), nil
}

type settings struct {
	config.Metaspace
	Split            bool               `json:"split"`
	UseRegex         bool               `json:"use_regex"`
	Pattern          text.PatternSource `json:"pattern"`
	Behavior         behavior           `json:"behavior"`
	Invert           bool               `json:"invert"`
	Delimiter        config.Char        `json:"delimiter"`
	IndividualDigits bool               `json:"individual_digits"`
}

// Parse reads a pre-tokenizer.
func Parse(raw json.RawMessage) (Splitter, error) {
	defaults := settings{Metaspace: config.DefaultMetaspace, Split: true, UseRegex: true, Behavior: isolated}
	return config.Build(raw, "pretokenizers", defaults, build)
}

func build(kind string, s settings) (step, error) {
	atSpaces := by(text.Class(unicode.IsSpace), removed, false)
	switch kind {
	case "WhitespaceSplit":
		return atSpaces, nil
	case "Whitespace":
		return Splitter{atSpaces, by(text.Class(text.IsWord), contiguous, false)}.appendWords, nil
	case "BertPreTokenizer":
		return Splitter{atSpaces, by(text.Class(text.IsPunctuation), isolated, false)}.appendWords, nil
	case "Punctuation":
		return by(text.Class(text.IsPunctuation), s.Behavior, false), nil
	case "CharDelimiterSplit":
		return by(text.Literal(string(s.Delimiter)), removed, false), nil
	case "Digits":
		if s.IndividualDigits {
			return by(text.Class(text.IsNumber), isolated, false), nil
		}
		return by(text.Class(text.IsNumber), contiguous, false), nil
	case "Split":
		pattern, err := s.Pattern.Compile()
		return by(pattern, s.Behavior, s.Invert), err
	case "ByteLevel":
		return byteLevel(s)
	case "Metaspace":
		return metaspace(s)
	}
	return nil, config.ErrUnknownType
}

// edit makes a step of a function that keeps a text in one piece.
func edit(f func(text.Text) text.Text) step {
	return func(words []text.Text, t text.Text) ([]text.Text, error) { return append(words, f(t)), nil }
}

func startWith(t text.Text, prefix string) text.Text {
	if strings.HasPrefix(t.S, prefix) {
		return t
	}
	return t.Prepend(prefix)
}

// gpt2Words is the pattern that ByteLevel implies.
const gpt2Words = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`

func byteLevel(s settings) (step, error) {
	var steps Splitter
	if s.AddPrefixSpace {
		steps = append(steps, edit(func(t text.Text) text.Text { return startWith(t, " ") }))
	}
	if s.UseRegex {
		pattern, err := text.Regex(gpt2Words)
		if err != nil {
			return nil, err
		}
		steps = append(steps, by(pattern, isolated, false))
	}
	return append(steps, edit(text.Text.SpellBytes)).appendWords, nil
}

func metaspace(s settings) (step, error) {
	if s.PrependScheme != "always" && s.PrependScheme != "first" && s.PrependScheme != "never" {
		return nil, fmt.Errorf("unknown prepend_scheme %q", s.PrependScheme)
	}
	replacement := string(s.Replacement)
	mark := edit(func(t text.Text) text.Text {
		first := t.Origin(0, 1).Start == 0
		t = t.Expand(func(to []rune, r rune) []rune {
			if r == ' ' {
				r = rune(s.Replacement)
			}
			return append(to, r)
		})
		if s.Prepends() && (first || s.PrependScheme == "always") {
			return startWith(t, replacement)
		}
		return t
	})
	if !s.Split {
		return mark, nil
	}
	return Splitter{mark, by(text.Literal(replacement), mergedWithNext, false)}.appendWords, nil
}

// Package decode builds the "decoder" of a tokenizer.json, which turns tokens back into text.
package decode

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/amber/amber/tokenizer/internal/config"
	"github.com/amber/amber/tokenizer/internal/text"
)

// A Decoder is a series of steps, each of which rewrites the tokens of the one before.
type Decoder []step

// A step may overwrite its argument.
type step func(tokens []string) ([]string, error)

// Text returns the text that the tokens stand for.
func (d Decoder) Text(tokens []string) (_ string, err error) {
	if len(d) == 0 {
		return strings.Join(tokens, " "), nil
	}
	tokens = slices.Clone(tokens)
	for _, step := range d {
		if tokens, err = step(tokens); err != nil {
			return "", err
		}
	}
	return strings.Join(tokens, ""), nil
}

type settings struct {
	config.Metaspace
	Prefix        string             `json:"prefix"`
	Suffix        string             `json:"suffix"`
	Cleanup       bool               `json:"cleanup"`
	Pattern       text.PatternSource `json:"pattern"`
	Content       string             `json:"content"`
	Start         int                `json:"start"`
	Stop          int                `json:"stop"`
	Pad           string             `json:"pad_token"`
	WordDelimiter string             `json:"word_delimiter_token"`
}

// Parse reads a decoder.
func Parse(raw json.RawMessage) (Decoder, error) {
	return config.Build(raw, "decoders", settings{Metaspace: config.DefaultMetaspace}, build)
}

func build(kind string, s settings) (step, error) {
	switch kind {
	case "WordPiece":
		return each(s.wordPiece), nil
	case "Metaspace":
		return each(s.metaspace), nil
	case "BPEDecoder":
		return each(s.endOfWord), nil
	case "Strip":
		return each(s.strip), nil
	case "CTC":
		return func(tokens []string) ([]string, error) { return each(s.ctc)(slices.Compact(tokens)) }, nil
	case "Fuse":
		return func(tokens []string) ([]string, error) { return []string{strings.Join(tokens, "")}, nil }, nil
	case "ByteLevel":
		return byteLevel, nil
	case "ByteFallback":
		return byteFallback, nil
	case "Replace":
		return replace(s.Pattern, s.Content)
	}
	return nil, config.ErrUnknownType
}

// each makes a step of a function that rewrites one token.
func each(f func(token string, first, last bool) string) step {
	return func(tokens []string) ([]string, error) {
		for i, token := range tokens {
			tokens[i] = f(token, i == 0, i == len(tokens)-1)
		}
		return tokens, nil
	}
}

func (s settings) wordPiece(token string, first, _ bool) string {
	if !first {
		var continues bool
		if token, continues = strings.CutPrefix(token, s.Prefix); !continues {
			token = " " + token
		}
	}
	if s.Cleanup {
		return cleanUp(token)
	}
	return token
}

// cleanUps close the gaps before English punctuation and contractions, in this order.
var cleanUps = [][2]string{
	{" .", "."}, {" ?", "?"}, {" !", "!"}, {" ,", ","}, {" ' ", "'"}, {" n't", "n't"}, {" 'm", "'m"},
	{" do not", " don't"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"},
}

func cleanUp(token string) string {
	for _, pair := range cleanUps {
		token = strings.ReplaceAll(token, pair[0], pair[1])
	}
	return token
}

func (s settings) metaspace(token string, first, _ bool) string {
	if first && s.Prepends() {
		return strings.ReplaceAll(token, string(s.Replacement), "")
	}
	return strings.ReplaceAll(token, string(s.Replacement), " ")
}

func (s settings) endOfWord(token string, _, last bool) string {
	if last {
		return strings.ReplaceAll(token, s.Suffix, "")
	}
	return strings.ReplaceAll(token, s.Suffix, " ")
}

func (s settings) strip(token string, _, _ bool) string {
	for range min(s.Start, len(token)) {
		token = strings.TrimPrefix(token, s.Content)
	}
	for range min(s.Stop, len(token)) {
		token = strings.TrimSuffix(token, s.Content)
	}
	return token
}

func (s settings) ctc(token string, _, _ bool) string {
	token = strings.ReplaceAll(token, s.Pad, "")
	if s.Cleanup {
		return strings.ReplaceAll(cleanUp(token), s.WordDelimiter, " ")
	}
	return token
}

func replace(source text.PatternSource, content string) (step, error) {
	pattern, err := source.Compile()
	return func(tokens []string) ([]string, error) {
		for i, token := range tokens {
			matches, err := pattern(token)
			if err != nil {
				return nil, err
			}
			tokens[i] = text.New(token).Replace(matches, content).S
		}
		return tokens, nil
	}, err
}

func byteLevel(tokens []string) ([]string, error) {
	var bytes []byte
	for _, token := range tokens {
		bytes = text.AppendSpelled(bytes, token)
	}
	// This puts one U+FFFD for each broken character, where package strings puts one for a run of them.
	valid, err := unicode.UTF8.NewDecoder().Bytes(bytes)
	return []string{string(valid)}, err
}

// byteFallback turns each run of tokens of the form <0x41> into the text that they spell.
func byteFallback(tokens []string) (decoded []string, _ error) {
	var run []byte
	flush := func() {
		if !utf8.Valid(run) {
			decoded = append(decoded, slices.Repeat([]string{"\ufffd"}, len(run))...)
		} else if len(run) > 0 {
			decoded = append(decoded, string(run))
		}
		run = run[:0]
	}
	for _, token := range tokens {
		if b, ok := parseByte(token); ok {
			run = append(run, b)
			continue
		}
		flush()
		decoded = append(decoded, token)
	}
	flush()
	return decoded, nil
}

func parseByte(token string) (byte, bool) {
	if len(token) != len("<0x41>") || token[:3] != "<0x" || token[5] != '>' {
		return 0, false
	}
	b, err := strconv.ParseUint(token[3:5], 16, 8)
	return byte(b), err == nil
}

package text

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

// A Pattern finds its matches in a string, in order and without overlap.
type Pattern func(s string) ([]Span, error)

// A PatternSource is a pattern as a tokenizer.json gives it.
type PatternSource struct{ String, Regex *string }

// Compile returns the pattern.
func (p PatternSource) Compile() (Pattern, error) {
	switch {
	case p.String != nil:
		return Literal(*p.String), nil
	case p.Regex != nil:
		return Regex(*p.Regex)
	}
	return nil, errors.New(`the pattern is neither a "String" nor a "Regex"`)
}

// Literal matches a string.
func Literal(literal string) Pattern {
	return func(s string) (matches []Span, _ error) {
		for at := 0; literal != ""; {
			skipped := strings.Index(s[at:], literal)
			if skipped < 0 {
				break
			}
			start := at + skipped
			at = start + len(literal)
			matches = append(matches, Span{start, at})
		}
		return matches, nil
	}
}

// Class matches each character of a class by itself.
func Class(class func(rune) bool) Pattern {
	return func(s string) (matches []Span, _ error) {
		for at, r := range s {
			if class(r) {
				matches = append(matches, Span{at, at + utf8.RuneLen(r)})
			}
		}
		return matches, nil
	}
}

// matchTimeout ends a search that backtracks without end. Go's regexp would need none,
// but cannot look ahead, which the patterns of most language models do.
const matchTimeout = 10 * time.Second

// Regex matches a regular expression in Oniguruma's syntax.
func Regex(source string) (Pattern, error) {
	translated, err := translate(source)
	if err != nil {
		return nil, fmt.Errorf("pattern %q: %w", source, err)
	}
	re, err := regexp2.Compile(translated, regexp2.Multiline, regexp2.OptionMaxBacktrackingStackSize(1<<26))
	if err != nil {
		return nil, err
	}
	re.MatchTimeout = matchTimeout
	return func(s string) ([]Span, error) {
		if s == "" {
			return nil, nil
		}
		found, err := re.FindAllStringIndex(strings.Map(asInUnicode16, s), -1)
		if err != nil {
			// The library's message quotes the whole text.
			return nil, fmt.Errorf("pattern %q backtracks too much on this text", source)
		}
		matches := make([]Span, len(found))
		for i, match := range found {
			matches[i] = Span{match[0], match[1]}
		}
		return matches, nil
	}, nil
}

// The members of Oniguruma's \w. Outside a class it has some numerals of Latin-1 as well.
const (
	wordInClass = `\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc}Ⓐ-ⓩ🄰-🅉🅐-🅩🅰-🆉`
	word        = `[` + wordInClass + `²³¹¼½¾]`
	notWord     = `[^` + wordInClass + `²³¹¼½¾]`
	boundary    = `(?:(?<=` + word + `)(?!` + word + `)|(?<!` + word + `)(?=` + word + `))`
)

func translateEscape(escape string, inClass bool) string {
	outside := map[string]string{`\w`: word, `\W`: notWord, `\b`: boundary, `\B`: `(?!` + boundary + `)`}
	switch {
	case inClass && escape == `\w`:
		return wordInClass
	case !inClass && outside[escape] != "":
		return outside[escape]
	}
	return escape
}

// translate rewrites the character classes that regexp2 would read differently: it has
// no classes within classes, and subtracts where Oniguruma intersects.
func translate(source string) (string, error) {
	var out strings.Builder
	var closers []string // what ends each open class
	for source != "" {
		size := 1
		written := source[:1]
		inClass := len(closers) > 0
		switch {
		case source[0] == '\\':
			size = min(2, len(source))
			written = translateEscape(source[:size], inClass)
		case !inClass && source[0] == '[':
			closers = append(closers, "]")
		case !inClass:
		case strings.HasPrefix(source, "&&[^"):
			size, written = len("&&[^"), "-["
			closers = append(closers, "]")
		case strings.HasPrefix(source, "&&"), strings.HasPrefix(source, "[^"), strings.HasPrefix(source, "[:"):
			return "", fmt.Errorf("%q within a class is not supported", source[:2])
		case source[0] == '[':
			written = ""
			closers = append(closers, "")
		case source[0] == ']':
			written = closers[len(closers)-1]
			closers = closers[:len(closers)-1]
		}
		out.WriteString(written)
		source = source[size:]
	}
	return out.String(), nil
}

package asm

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/amber/amber/internal/format/ir"
)

const (
	punctuation = "\n,()[]{}=:"
	blanks      = " \t\r"
)

// lexer splits text into punctuation, quoted strings and words. A copy of it marks a place.
type lexer struct {
	file  string
	text  []byte
	token string // empty at the end
	start int    // of the token
	next  int

	line, lineStart int
}

func newLexer(file string, text []byte) lexer {
	l := lexer{file: file, text: bytes.TrimPrefix(text, []byte("\ufeff")), line: 1}
	l.advance()
	return l
}

var endsWord = func() (set [256]bool) {
	for _, c := range punctuation + blanks + `;"` {
		set[c] = true
	}
	return set
}()

// advance moves to the next token, and returns the one that it leaves.
func (l *lexer) advance() string {
	left := l.token
	if left == "\n" {
		l.line, l.lineStart = l.line+1, l.next
	}
	l.skipWhile(func(c byte) bool { return strings.IndexByte(blanks, c) >= 0 })
	if l.next < len(l.text) && l.text[l.next] == ';' {
		l.skipWhile(func(c byte) bool { return c != '\n' })
	}
	switch l.start = l.next; {
	case l.next == len(l.text):
	case l.text[l.next] == '"':
		l.next++
		escaped := false
		l.skipWhile(func(c byte) bool {
			inside := c != '\n' && (escaped || c != '"')
			escaped = !escaped && c == '\\'
			return inside
		})
		l.next = min(l.next+1, len(l.text))
	case endsWord[l.text[l.next]]:
		l.next++
	default:
		l.skipWhile(func(c byte) bool { return !endsWord[c] })
	}
	l.token = string(l.text[l.start:l.next])
	return left
}

func (l *lexer) skipWhile(f func(c byte) bool) {
	for l.next < len(l.text) && f(l.text[l.next]) {
		l.next++
	}
}

func (l *lexer) here() *ir.Loc {
	return &ir.Loc{File: l.file, Line: l.line, Col: l.start - l.lineStart + 1}
}

func (l *lexer) failf(format string, args ...any) {
	panic(&ir.Error{Loc: l.here(), Message: fmt.Sprintf(format, args...)})
}

func (l *lexer) expected(what string) {
	switch l.token {
	case "":
		l.failf("expected %s, found the end of the file", what)
	case "\n":
		l.failf("expected %s, found the end of the line", what)
	}
	l.failf("expected %s, found %.40q", what, l.token)
}

func (l *lexer) at(prefix string) bool { return strings.HasPrefix(l.token, prefix) }

func (l *lexer) atWord() bool { return l.token != "" && !endsWord[l.token[0]] }

// atKey reports whether a word and an equals sign come next.
func (l *lexer) atKey() bool {
	ahead := *l
	ahead.advance()
	return l.atWord() && ahead.token == "="
}

func (l *lexer) accept(token string) bool {
	if l.token != token {
		return false
	}
	l.advance()
	return true
}

func (l *lexer) expect(token string) {
	if !l.accept(token) {
		l.expected(strconv.Quote(token))
	}
}

func (l *lexer) skipLines() {
	for l.accept("\n") {
	}
}

// parsed consumes a token that parse accepts.
func parsed[T any](l *lexer, what string, parse func(token string) (T, error)) T {
	value, err := parse(l.token)
	if err != nil {
		l.expected(what)
	}
	l.advance()
	return value
}

func (l *lexer) int() int {
	if l.token == strconv.Itoa(ir.Dynamic) {
		l.expected("a number within the limits")
	}
	return parsed(l, "a number", strconv.Atoi)
}

func (l *lexer) uint(bits int) uint64 {
	return parsed(l, "a number", func(token string) (uint64, error) { return strconv.ParseUint(token, 10, bits) })
}

func (l *lexer) string() string { return parsed(l, "a quoted string", strconv.Unquote) }

func (l *lexer) optionalString() string {
	if l.at(`"`) {
		return l.string()
	}
	return ""
}

// separated reads one or more items with commas between them.
func separated[T any](l *lexer, item func() T) []T {
	items := []T{item()}
	for l.accept(",") {
		l.skipLines()
		items = append(items, item())
	}
	return items
}

// enclosed reads any number of items between brackets.
func enclosed[T any](l *lexer, open, closing string, item func() T) (items []T) {
	l.expect(open)
	if l.token != closing {
		items = separated(l, item)
	}
	l.expect(closing)
	return items
}

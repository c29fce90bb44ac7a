package mlir

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"
)

// cursor is a place in the text. Copying it is all that backtracking takes.
type cursor struct {
	offset, line, lineStart int
}

// Pos returns the place of the next token.
func (p *Parser) Pos() Pos {
	p.Peek()
	return Pos{File: p.file, Line: p.line, Col: p.offset - p.lineStart + 1}
}

// Failf abandons the parse with a message about the next token.
func (p *Parser) Failf(format string, args ...any) { panic(Errorf(p.Pos(), format, args...)) }

// Expected abandons the parse, saying what should have come next and what did.
func (p *Parser) Expected(what string) {
	if p.atEnd() {
		p.Failf("expected %s, found the end of the file", what)
	}
	const longest = 40
	rest := p.text[p.offset:]
	_, n := utf8.DecodeRune(rest)
	for n < min(len(rest), longest) && isWordByte(rest[n]) {
		n++
	}
	p.Failf("expected %s, found %q", what, rest[:n])
}

// Peek skips spaces and comments, and returns the next byte, or 0 at the end.
func (p *Parser) Peek() byte {
	for ; p.offset < len(p.text); p.offset++ {
		switch c := p.text[p.offset]; {
		case c == '\n':
			p.line, p.lineStart = p.line+1, p.offset+1
		case c == ' ' || c == '\t' || c == '\r':
		case c == '/' && p.byteAt(1) == '/':
			length := bytes.IndexByte(p.text[p.offset:], '\n')
			if length < 0 {
				length = len(p.text) - p.offset
			}
			p.offset += length - 1
		default:
			return c
		}
	}
	return 0
}

func (p *Parser) atEnd() bool { return p.Peek() == 0 && p.offset == len(p.text) }

// byteAt looks ahead without skipping anything.
func (p *Parser) byteAt(ahead int) byte {
	if p.offset+ahead >= len(p.text) {
		return 0
	}
	return p.text[p.offset+ahead]
}

// Accept consumes a keyword or punctuation if it comes next.
func (p *Parser) Accept(token string) bool {
	if p.Peek() != token[0] || len(p.text)-p.offset < len(token) || string(p.text[p.offset:p.offset+len(token)]) != token {
		return false
	}
	if isWordByte(token[len(token)-1]) && isWordByte(p.byteAt(len(token))) {
		return false
	}
	p.offset += len(token)
	return true
}

// Expect consumes keywords or punctuation that must come next.
func (p *Parser) Expect(tokens ...string) {
	for _, token := range tokens {
		if !p.Accept(token) {
			p.Expected("'" + token + "'")
		}
	}
}

// List parses items separated by commas between two brackets.
func (p *Parser) List(opening, closing string, item func()) {
	p.Expect(opening)
	if p.Accept(closing) {
		return
	}
	for item(); !p.Accept(closing); item() {
		if !p.Accept(",") {
			p.Expected("',' or '" + closing + "'")
		}
	}
}

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isLetter(c byte) bool   { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' }
func isWordByte(c byte) bool { return isLetter(c) || isDigit(c) || c == '$' || c == '.' }

// span consumes the bytes that satisfy a test.
func (p *Parser) span(test func(byte) bool) []byte {
	start := p.offset
	for test(p.byteAt(0)) {
		p.offset++
	}
	return p.text[start:p.offset]
}

// intern returns a string that all equal words share.
func (p *Parser) intern(word []byte) string {
	s, ok := p.words[string(word)]
	if !ok {
		s = string(word)
		p.words[s] = s
	}
	return s
}

// Word parses a bare identifier.
func (p *Parser) Word() string {
	if !isLetter(p.Peek()) {
		p.Expected("a name")
	}
	return p.intern(p.span(isWordByte))
}

// sigilName parses a name that follows %, ^, # or !, which what describes.
func (p *Parser) sigilName(sigil byte, what string) string {
	if p.Peek() != sigil || !isWordByte(p.byteAt(1)) {
		p.Expected(what)
	}
	p.offset++
	return p.intern(p.span(func(c byte) bool { return isWordByte(c) || c == '-' && p.byteAt(1) != '>' }))
}

// wordOrString parses a name that needs quotes only if it is unusual.
func (p *Parser) wordOrString() string {
	if p.Peek() == '"' {
		return p.quoted()
	}
	return p.Word()
}

// quoted parses a string literal.
func (p *Parser) quoted() string {
	if p.Peek() != '"' {
		p.Expected("a string")
	}
	start := p.cursor
	var s strings.Builder
	for p.offset++; ; p.offset++ {
		s.Write(p.span(func(c byte) bool { return c != '"' && c != '\\' && c != '\n' && p.offset < len(p.text) }))
		switch p.byteAt(0) {
		case '"':
			p.offset++
			return s.String()
		case '\\':
			s.WriteByte(p.escape())
		default:
			p.cursor = start
			p.Failf("this string has no closing quote on its line")
		}
	}
}

// escape reads what follows a backslash, and stops on its last byte.
func (p *Parser) escape() byte {
	if i := strings.IndexByte(`"\nt`, p.byteAt(1)); i >= 0 {
		p.offset++
		return "\"\\\n\t"[i]
	}
	var decoded [1]byte
	if _, err := hex.Decode(decoded[:], []byte{p.byteAt(1), p.byteAt(2)}); err != nil {
		p.Expected(`\", \\, \n, \t or two hexadecimal digits`)
	}
	p.offset += 2
	return decoded[0]
}

// number is a numeric literal whose type is not known yet.
type number struct {
	at                    cursor
	digits                []byte // without a sign or "0x"
	negative, hex, isReal bool
}

func isHexDigit(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }

func (p *Parser) number() number {
	p.Peek()
	n := number{at: p.cursor, negative: p.Accept("-")}
	if !isDigit(p.Peek()) {
		p.Expected("a number")
	}
	if p.byteAt(0) == '0' && p.byteAt(1) == 'x' && isHexDigit(p.byteAt(2)) {
		p.offset += 2
		n.hex, n.digits = true, p.span(isHexDigit)
		return n
	}
	start := p.offset
	p.span(isDigit)
	if p.byteAt(0) == '.' {
		n.isReal = true
		p.offset++
		p.span(isDigit)
	}
	if sign := p.byteAt(1) == '-' || p.byteAt(1) == '+'; p.byteAt(0)|0x20 == 'e' && (isDigit(p.byteAt(1)) || sign && isDigit(p.byteAt(2))) {
		n.isReal = true
		p.offset += 2
		p.span(isDigit)
	}
	n.digits = p.text[start:p.offset]
	return n
}

// magnitude returns an integer literal without its sign.
func (p *Parser) magnitude(n number) uint64 {
	base := 10
	if n.hex {
		base = 16
	}
	value, err := strconv.ParseUint(string(n.digits), base, 64)
	if err != nil {
		p.cursor = n.at
		p.Expected("an integer of at most 64 bits")
	}
	return value
}

// Int parses an integer without a type.
func (p *Parser) Int() int64 { return p.integer(p.number(), "si64") }

// nest counts one more level of nesting, until the function it returns is called.
func (p *Parser) nest() (leave func()) {
	p.reach(p.depth + 1)
	p.depth++
	return func() { p.depth-- }
}

func (p *Parser) reach(depth int) {
	if depth > MaxDepth {
		p.Failf("nesting is deeper than the limit of %d", MaxDepth)
	}
	p.deepest = max(p.deepest, depth)
}

// SkipBrackets skips a bracketed piece of syntax that has no meaning here.
func (p *Parser) SkipBrackets() {
	const openers, closers = "<([{", ">)]}"
	if strings.IndexByte(openers, p.Peek()) < 0 {
		p.Expected("an opening bracket")
	}
	var open []byte
	for {
		c := p.Peek()
		if i := strings.IndexByte(openers, c); i >= 0 {
			open = append(open, closers[i])
			p.reach(p.depth + len(open))
		}
		switch awaited := open[len(open)-1]; {
		case c == '"':
			p.quoted()
		case p.Accept("->"):
		case c == awaited:
			p.offset++
			if open = open[:len(open)-1]; len(open) == 0 {
				return
			}
		case p.atEnd() || strings.IndexByte(closers, c) >= 0:
			p.Expected("'" + string(awaited) + "'")
		default:
			p.offset++
		}
	}
}

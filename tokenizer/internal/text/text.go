// Package text edits and searches strings that remember where each of their bytes came from.
package text

import (
	"strings"
	"unicode/utf8"
)

// A Span is a range of bytes.
type Span struct{ Start, End int }

// A Text is valid UTF-8, made from a source by edits.
type Text struct {
	S       string
	origins []Span // for each byte of S, the character of the source that it stands for
}

// New returns the source as a Text, with U+FFFD for each byte that is not UTF-8.
func New(source string) Text {
	b := newBuilder(len(source))
	for at := 0; at < len(source); {
		r, size := utf8.DecodeRuneInString(source[at:])
		b.writeRune(r, Span{at, at + size})
		at += size
	}
	return b.text()
}

// Slice returns the bytes from start up to end.
func (t Text) Slice(start, end int) Text { return Text{t.S[start:end], t.origins[start:end]} }

// Origin returns the part of the source that the bytes from start up to end stand for.
func (t Text) Origin(start, end int) Span { return Span{t.origins[start].Start, t.origins[end-1].End} }

// before returns the origin of what is inserted at a byte: that of the character before it.
func (t Text) before(at int) Span {
	if at == 0 {
		return Span{t.origins[0].Start, t.origins[0].Start}
	}
	return t.origins[at-1]
}

// Expand replaces each character with those that f appends to an empty slice.
func (t Text) Expand(f func(to []rune, r rune) []rune) Text {
	b := newBuilder(len(t.S))
	var runes []rune
	for at, r := range t.S {
		runes = f(runes[:0], r)
		for _, r := range runes {
			b.writeRune(r, t.origins[at])
		}
	}
	return b.text()
}

// Remove drops the characters of a class.
func (t Text) Remove(class func(rune) bool) Text {
	if !strings.ContainsFunc(t.S, class) {
		return t
	}
	return t.Expand(func(to []rune, r rune) []rune {
		if class(r) {
			return to
		}
		return append(to, r)
	})
}

// Prepend puts a prefix before a text that is not empty, as part of its first character.
func (t Text) Prepend(prefix string) Text {
	if t.S == "" {
		return t
	}
	b := newBuilder(len(prefix) + len(t.S))
	b.writeString(prefix, t.origins[0])
	b.writeText(t)
	return b.text()
}

// Replace puts content in the place of each match.
func (t Text) Replace(matches []Span, content string) Text {
	if len(matches) == 0 {
		return t
	}
	b := newBuilder(len(t.S))
	done := 0
	for _, match := range matches {
		b.writeText(t.Slice(done, match.Start))
		b.writeString(content, t.before(match.End))
		done = match.End
	}
	b.writeText(t.Slice(done, len(t.S)))
	return b.text()
}

// An Edit is a character of a new text, and the number of characters of the old one that it uses up.
type Edit struct {
	Rune  rune
	Takes int
}

// Rewrite returns the text that the edits spell.
func (t Text) Rewrite(edits []Edit) Text {
	b := newBuilder(len(t.S))
	at := 0
	for _, edit := range edits {
		if edit.Takes == 0 || at == len(t.S) {
			b.writeRune(edit.Rune, t.before(at))
			continue
		}
		b.writeRune(edit.Rune, t.origins[at])
		for range edit.Takes {
			_, size := utf8.DecodeRuneInString(t.S[at:])
			at += size
		}
	}
	return b.text()
}

type builder struct {
	bytes   []byte
	origins []Span
}

func newBuilder(size int) builder { return builder{make([]byte, 0, size), make([]Span, 0, size)} }

func (b *builder) text() Text { return Text{string(b.bytes), b.origins} }

func (b *builder) writeRune(r rune, origin Span) {
	b.bytes = utf8.AppendRune(b.bytes, r)
	for len(b.origins) < len(b.bytes) {
		b.origins = append(b.origins, origin)
	}
}

func (b *builder) writeString(s string, origin Span) {
	for _, r := range s {
		b.writeRune(r, origin)
	}
}

func (b *builder) writeText(t Text) {
	b.bytes = append(b.bytes, t.S...)
	b.origins = append(b.origins, t.origins...)
}

package text

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"
)

// Hugging Face's library takes its categories from Unicode 8 and its normal forms from
// Unicode 9. To get its tokens, later characters must be unknown here too. The single
// characters named below have changed their category since.
var (
	unicode8 = rangetable.Assigned("8.0.0")
	unicode9 = rangetable.Assigned("9.0.0")
)

// IsPunctuation reports whether r is punctuation or one of ASCII's symbols.
func IsPunctuation(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsPunct(r) || unicode.IsSymbol(r)
	}
	return r == 0x166D || r == 0x111C9 || unicode.IsPunct(r) && unicode.Is(unicode8, r)
}

// IsControl reports whether r is a control, format or private character.
func IsControl(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co) && unicode.Is(unicode8, r)
}

// IsNonspacingMark reports whether r is an accent or the like, with no width of its own.
func IsNonspacingMark(r rune) bool {
	switch r {
	case 0x1734, 0x1171E:
		return true
	case 0x1885, 0x1886, 0xA9BD, 0x111C9:
		return false
	}
	return r >= utf8.RuneSelf && unicode.Is(unicode.Mn, r) && unicode.Is(unicode8, r)
}

// IsMark reports whether r combines with the character before it.
func IsMark(r rune) bool {
	return r == 0x1CF2 || r == 0x1CF3 || r != 0x111C9 && unicode.IsMark(r) && unicode.Is(unicode9, r)
}

// HasNormalForms reports whether normalization knows r.
func HasNormalForms(r rune) bool { return unicode.Is(unicode9, r) }

// IsNumber reports whether r is a digit or another numeral, as of Unicode 17.
func IsNumber(r rune) bool {
	return unicode.IsNumber(asInUnicode16(r)) || 0x11DE0 <= r && r <= 0x11DE9 || 0x16FF4 <= r && r <= 0x16FF6
}

// IsWord reports whether r is a word character as Unicode's standard for regular expressions has it.
func IsWord(r rune) bool {
	return unicode.In(asInUnicode16(r), unicode.L, unicode.Nd, unicode.Pc, unicode.M, unicode.Nl,
		unicode.Other_Alphabetic, unicode.Join_Control)
}

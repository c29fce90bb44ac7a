package text

import "unicode"

// Byte-level vocabularies spell each byte as a visible character: as itself in Latin-1
// if that is one, and otherwise as the next free one from U+0100 on.
var letterOf, byteOf = func() (letters [256]rune, bytes map[rune]byte) {
	bytes = map[rune]byte{}
	free := rune(0x100)
	for b := range letters {
		letter := rune(b)
		if letter == ' ' || !unicode.IsPrint(letter) {
			letter = free
			free++
		}
		letters[b] = letter
		bytes[letter] = byte(b)
	}
	return letters, bytes
}()

// SpelledSpace is how a space is spelled in a byte-level vocabulary.
const SpelledSpace = 'Ġ'

// SpellBytes replaces each byte with its letter in a byte-level vocabulary.
func (t Text) SpellBytes() Text {
	b := newBuilder(2 * len(t.S))
	for at := range len(t.S) {
		b.writeRune(letterOf[t.S[at]], t.origins[at])
	}
	return b.text()
}

// AppendSpelled appends the bytes that a token spells, or the token itself if it has other letters.
func AppendSpelled(to []byte, token string) []byte {
	start := len(to)
	for _, letter := range token {
		b, ok := byteOf[letter]
		if !ok {
			return append(to[:start], token...)
		}
		to = append(to, b)
	}
	return to
}

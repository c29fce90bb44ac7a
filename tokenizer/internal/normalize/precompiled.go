package normalize

import (
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/amber/amber/tokenizer/internal/text"
)

// A charsmap is SentencePiece's table of replacements: a double-array trie over bytes,
// whose leaves point to strings that end with a zero.
type charsmap struct {
	trie         []byte
	replacements string
}

func parseCharsmap(data []byte) (charsmap, error) {
	if len(data) == 0 {
		return charsmap{}, nil
	}
	if len(data) < 4 || uint64(binary.LittleEndian.Uint32(data)) > uint64(len(data)-4) {
		return charsmap{}, errors.New("precompiled_charsmap is cut short")
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return charsmap{data[4:end], string(data[end:])}, nil
}

// A unit is an entry of the trie.
type unit uint32

func (u unit) label() uint32    { return uint32(u) & (1<<31 | 0xFF) }
func (u unit) hasLeaf() bool    { return u&(1<<8) != 0 }
func (u unit) children() uint32 { return uint32(u >> 10 << (u & (1 << 9) >> 6)) }
func (u unit) value() int       { return int(u &^ (1 << 31)) }

// unit returns an entry, or for a place outside the trie one that no byte leads to.
func (c charsmap) unit(at uint32) unit {
	if uint64(at) >= uint64(len(c.trie)/4) {
		return 1 << 31
	}
	return unit(binary.LittleEndian.Uint32(c.trie[4*at:]))
}

// lookup returns the replacement for the shortest prefix of key that has one.
func (c charsmap) lookup(key string) (string, bool) {
	at := c.unit(0).children()
	for _, b := range []byte(key) {
		at ^= uint32(b)
		node := c.unit(at)
		if b == 0 || node.label() != uint32(b) {
			break
		}
		at ^= node.children()
		if node.hasLeaf() {
			start := min(c.unit(at).value(), len(c.replacements))
			replacement, _, _ := strings.Cut(c.replacements[start:], "\x00")
			return replacement, true
		}
	}
	return "", false
}

// maxCluster is the size in bytes of the longest grapheme cluster that is looked up whole.
const maxCluster = 5

// apply follows Hugging Face's library, which goes by grapheme clusters where SentencePiece takes the longest match.
func (c charsmap) apply(t text.Text) text.Text {
	edits := make([]text.Edit, 0, len(t.S))
	for rest, state := t.S, -1; rest != ""; {
		var cluster string
		cluster, rest, _, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if len(cluster) <= maxCluster {
			if replacement, ok := c.lookup(cluster); ok {
				edits = appendReplacement(edits, replacement, utf8.RuneCountInString(cluster))
				continue
			}
		}
		for at, r := range cluster {
			char := cluster[at : at+utf8.RuneLen(r)]
			if replacement, ok := c.lookup(char); ok {
				char = replacement
			}
			edits = appendReplacement(edits, char, 1)
		}
	}
	return t.Rewrite(edits)
}

// appendReplacement appends the edits that put a replacement in the place of count characters.
func appendReplacement(edits []text.Edit, replacement string, count int) []text.Edit {
	for _, r := range replacement {
		takes := min(count, 1)
		edits = append(edits, text.Edit{Rune: r, Takes: takes})
		count -= takes
	}
	if len(edits) > 0 {
		edits[len(edits)-1].Takes += count
	}
	return edits
}

package normalize

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/amber/amber/tokenizer/internal/text"
)

// A mark is a character of a decomposed text, with its combining class: 0 for one that starts a sequence.
type mark struct {
	text.Edit
	class uint8
}

// toForm returns a normal form of t. It asks package norm about one or two characters at a time, since
// that package tells nothing of origins, and breaks up runs of over 30 accents with a joiner.
func toForm(t text.Text, form norm.Form) text.Text {
	if form.QuickSpanString(t.S) == len(t.S) {
		return t
	}
	decomposed := norm.NFD
	if form == norm.NFKC || form == norm.NFKD {
		decomposed = norm.NFKD
	}
	marks := decompose(t.S, decomposed)
	reorder(marks)
	if form != decomposed {
		marks = compose(marks)
	}
	edits := make([]text.Edit, len(marks))
	for i, m := range marks {
		edits[i] = m.Edit
	}
	return t.Rewrite(edits)
}

func decompose(s string, form norm.Form) []mark {
	marks := make([]mark, 0, len(s))
	for at, r := range s {
		if r < utf8.RuneSelf || !text.HasNormalForms(r) {
			marks = append(marks, mark{Edit: text.Edit{Rune: r, Takes: 1}})
			continue
		}
		parts := form.String(s[at : at+utf8.RuneLen(r)])
		takes := 1
		for i, part := range parts {
			marks = append(marks, mark{text.Edit{Rune: part, Takes: takes}, form.PropertiesString(parts[i:]).CCC()})
			takes = 0
		}
	}
	return marks
}

// reorder sorts each run of accents by class.
func reorder(marks []mark) {
	for start := 0; start < len(marks); {
		end := start
		for end < len(marks) && marks[end].class != 0 {
			end++
		}
		slices.SortStableFunc(marks[start:end], func(a, b mark) int { return cmp.Compare(a.class, b.class) })
		start = end + 1
	}
}

// compose joins to each starter the characters that it has a composite with and that nothing keeps from it.
func compose(marks []mark) []mark {
	kept := marks[:0]
	starter := -1
	for _, m := range marks {
		last := len(kept) - 1
		if starter >= 0 && (starter == last || kept[last].class < m.class) {
			if r, ok := composite(kept[starter].Rune, m.Rune); ok {
				kept[starter].Rune = r
				kept[starter].Takes += m.Takes
				continue
			}
		}
		if m.class == 0 {
			starter = len(kept)
		}
		kept = append(kept, m)
	}
	return kept
}

func composite(a, b rune) (rune, bool) {
	if b < utf8.RuneSelf {
		return 0, false
	}
	joined := norm.NFC.String(string([]rune{a, b}))
	r, size := utf8.DecodeRuneInString(joined)
	return r, size == len(joined) && text.HasNormalForms(r)
}

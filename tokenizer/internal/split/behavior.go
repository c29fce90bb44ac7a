package split

import (
	"fmt"

	"github.com/amber/amber/tokenizer/internal/text"
)

// A behavior says what becomes of the delimiters that a text is cut at.
type behavior string

const (
	removed            behavior = "Removed"
	isolated           behavior = "Isolated"
	contiguous         behavior = "Contiguous"
	mergedWithPrevious behavior = "MergedWithPrevious"
	mergedWithNext     behavior = "MergedWithNext"
)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (b *behavior) UnmarshalText(name []byte) error {
	switch *b = behavior(name); *b {
	case removed, isolated, contiguous, mergedWithPrevious, mergedWithNext:
		return nil
	}
	return fmt.Errorf("unknown behavior %q", name)
}

// joins reports whether two neighboring parts belong to one word, given which of them are delimiters.
func (b behavior) joins(left, right bool) bool {
	switch b {
	case contiguous:
		return left == right
	case mergedWithPrevious:
		return !left && right
	case mergedWithNext:
		return left && !right
	default:
		return false
	}
}

// A part is a delimiter, or what lies between two.
type part struct {
	end       int
	delimiter bool
}

// by cuts at the matches of a pattern, or with invert at what lies between them.
func by(pattern text.Pattern, b behavior, invert bool) step {
	return func(words []text.Text, t text.Text) ([]text.Text, error) {
		matches, err := pattern(t.S)
		if err != nil {
			return nil, err
		}
		parts := partition(len(t.S), matches, invert)
		start := 0
		for i, p := range parts {
			if i+1 < len(parts) && b.joins(p.delimiter, parts[i+1].delimiter) {
				continue
			}
			dropped := b == removed && p.delimiter
			if start < p.end && !dropped {
				words = append(words, t.Slice(start, p.end))
			}
			start = p.end
		}
		return words, nil
	}
}

func partition(size int, matches []text.Span, invert bool) []part {
	parts := make([]part, 0, 2*len(matches)+1)
	done := 0
	for _, match := range matches {
		if done < match.Start {
			parts = append(parts, part{match.Start, invert})
		}
		parts = append(parts, part{match.End, !invert})
		done = match.End
	}
	if done < size {
		parts = append(parts, part{size, invert})
	}
	return parts
}

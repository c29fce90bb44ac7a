package tensor

import (
	"fmt"
	"slices"
	"strings"
)

// ParseValues reads values whose brackets give the shape: "7" is a scalar, "1,2" and "[1, 2]" are vectors,
// and "[[1, 2], [3, 4]]" is a matrix. So it reads a JSON array, whose elements may be in quotes, as "NaN" must be.
// An error in the text is a [*SyntaxError].
func ParseValues(dtype DType, text string) (*Tensor, error) {
	if dtype.Size() == 0 {
		return nil, fmt.Errorf("%s is not an element type", dtype)
	}
	shape, err := shapeOf(text)
	if err != nil {
		return nil, err
	}
	t := New(dtype, shape...) // no more elements than the text has characters
	for i, at := 0, 0; at < len(text); {
		var token string
		if token, at = nextToken(text, at); !isValue(token) {
			continue
		}
		if err := t.ParseElement(i, unquoted(token)); err != nil {
			return nil, &SyntaxError{at - len(token), fmt.Sprintf("value %d: %v", i, err)}
		}
		i++
	}
	return t, nil
}

// SyntaxError is a mistake in a list of values.
type SyntaxError struct {
	// Offset is the number of bytes before the mistake.
	Offset  int
	Message string
}

func (e *SyntaxError) Error() string { return e.Message }

// shapeOf checks that the lists in text are rectangular. The text as a whole is a list too, unless it has just one entry.
func shapeOf(text string) ([]int, error) {
	const unknown = -1
	sizes := []int{unknown} // of the lists at each depth
	counts := []int{0}      // of the entries so far in each open list
	valueDepth := unknown
	previous := "["
	for at := 0; previous != ""; {
		var token string
		token, at = nextToken(text, at)
		depth := len(counts) - 1
		afterNothing := previous == "," || previous == "["
		ends := token == "]" || token == ""
		var problem string
		switch {
		case token == "," && afterNothing, ends && previous == ",":
			problem = "expected a value on each side of a comma"
		case token == "]" && depth == 0, token == "" && depth > 0:
			problem = "the brackets do not match"
		case token == "[" && depth == maxRank:
			problem = fmt.Sprintf("expected at most %d axes", maxRank)
		case token == "[" && depth == valueDepth:
			problem = "expected a value, found a list"
		case isValue(token) && depth < len(sizes)-1:
			problem = fmt.Sprintf("expected a list, found %.40q", token)
		case ends && sizes[depth] != unknown && sizes[depth] != counts[depth]:
			problem = fmt.Sprintf("expected lists of equal length, found one of %d after one of %d", counts[depth], sizes[depth])
		case ends:
			sizes[depth] = counts[depth]
			counts = counts[:depth]
		case token == "[":
			counts[depth]++
			if counts = append(counts, 0); len(sizes) < len(counts) {
				sizes = append(sizes, unknown)
			}
		case token != ",":
			counts[depth]++
			valueDepth = depth
		}
		if problem != "" {
			return nil, &SyntaxError{at - len(token), problem}
		}
		previous = token
	}
	if sizes[0] == 1 {
		return sizes[1:], nil
	}
	if len(sizes) > maxRank {
		return nil, &SyntaxError{0, fmt.Sprintf("expected at most %d axes", maxRank)}
	}
	return slices.Clip(sizes), nil
}

// nextToken returns the bracket, comma or value that follows offset at, and where it ends. At the end it is empty.
func nextToken(text string, at int) (token string, end int) {
	for at < len(text) && isSpace(text[at]) {
		at++
	}
	if at < len(text) && isPunctuation(text[at]) {
		return text[at : at+1], at + 1
	}
	end = at
	for end < len(text) && !isSpace(text[end]) && !isPunctuation(text[end]) {
		end++
	}
	return text[at:end], end
}

func isSpace(c byte) bool       { return c == ' ' || '\t' <= c && c <= '\r' }
func isPunctuation(c byte) bool { return c == '[' || c == ']' || c == ',' }
func isValue(token string) bool { return token != "" && !isPunctuation(token[0]) }

func unquoted(token string) string {
	if len(token) > 2 && token[0] == '"' && strings.HasSuffix(token, `"`) {
		return token[1 : len(token)-1]
	}
	return token
}

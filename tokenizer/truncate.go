package tokenizer

import (
	"errors"
	"fmt"
)

// Truncation says how to shorten what is too long for a model. The zero value shortens nothing.
type Truncation struct {
	MaxLength int      // the most tokens in an encoding, with those put around the texts; 0 for no limit
	Strategy  Strategy // which text of a pair gives way
	Left      bool     // cut off the start of a text and not its end
	Overflow  bool     // keep what is cut off, in [Encoding.Overflow]
	Stride    int      // how many tokens each of those encodings repeats from the one before
}

// A Strategy says which text of a pair is truncated.
type Strategy int

// The strategies.
const (
	LongestFirst Strategy = iota // the longer one, until both are as long, and then both
	OnlyFirst
	OnlySecond
)

type fileTruncation struct {
	MaxLength int    `json:"max_length"`
	Strategy  string `json:"strategy"`
	Direction string `json:"direction"`
	Stride    int    `json:"stride"`
}

func (f *fileTruncation) settings() (Truncation, error) {
	if f == nil {
		return Truncation{}, nil
	}
	strategies := map[string]Strategy{"LongestFirst": LongestFirst, "OnlyFirst": OnlyFirst, "OnlySecond": OnlySecond}
	strategy, ok := strategies[f.Strategy]
	if !ok {
		return Truncation{}, fmt.Errorf("unknown strategy %q", f.Strategy)
	}
	return Truncation{MaxLength: f.MaxLength, Strategy: strategy, Left: f.Direction == "Left", Stride: f.Stride}, nil
}

// windows returns the parts of one or two sequences that each encoding gets: at least one set of them.
func (t Truncation) windows(sequences [][]token, fixedTokens int) ([][][]token, error) {
	if t.MaxLength == 0 {
		return [][][]token{sequences}, nil
	}
	if t.MaxLength < fixedTokens {
		return nil, fmt.Errorf("truncation to %d tokens: the model adds %d of its own", t.MaxLength, fixedTokens)
	}
	var lengths [2]int
	for i, sequence := range sequences {
		lengths[i] = len(sequence)
	}
	kept, err := t.share(lengths, t.MaxLength-fixedTokens)
	var parts [2][][]token
	for i := 0; i < len(sequences) && err == nil; i++ {
		parts[i], err = t.cut(sequences[i], kept[i])
	}
	if err != nil {
		return nil, fmt.Errorf("truncation to %d tokens: %w", t.MaxLength, err)
	}
	var windows [][][]token
	for _, first := range parts[0] {
		if len(sequences) == 1 {
			windows = append(windows, [][]token{first})
		}
		for _, second := range parts[1] {
			windows = append(windows, [][]token{first, second})
		}
	}
	return windows, nil
}

// share returns how many tokens of each sequence to keep, if there is room for only so many.
func (t Truncation) share(lengths [2]int, room int) ([2]int, error) {
	excess := lengths[0] + lengths[1] - room
	if excess <= 0 {
		return lengths, nil
	}
	switch t.Strategy {
	case LongestFirst:
		shorter := 0
		if lengths[0] > lengths[1] {
			shorter = 1
		}
		lengths[shorter] = min(lengths[shorter], room/2)
		lengths[1-shorter] = room - lengths[shorter]
	case OnlyFirst, OnlySecond:
		which := t.Strategy - OnlyFirst
		if lengths[which] <= excess {
			return lengths, fmt.Errorf("%d must go, and the text that may be cut has only %d", excess, lengths[which])
		}
		lengths[which] -= excess
	default:
		return lengths, errors.New("unknown strategy")
	}
	return lengths, nil
}

// cut returns the part of a sequence that is kept, and after it those that overflow.
func (t Truncation) cut(sequence []token, size int) ([][]token, error) {
	var parts [][]token
	for {
		kept := min(size, len(sequence))
		if t.Left {
			parts = append(parts, sequence[len(sequence)-kept:])
		} else {
			parts = append(parts, sequence[:kept])
		}
		if !t.Overflow || kept == len(sequence) {
			return parts, nil
		}
		if t.Stride < 0 || t.Stride >= size {
			return nil, fmt.Errorf("a stride of %d does not fit in the %d that are kept of a text", t.Stride, size)
		}
		if step := size - t.Stride; t.Left {
			sequence = sequence[:len(sequence)-step]
		} else {
			sequence = sequence[step:]
		}
	}
}

package tokenizer

import (
	"encoding/json"
	"fmt"
	"slices"
)

// Padding says how to fill up encodings. Those of a batch are always made as long as its longest.
type Padding struct {
	Length     int   // the fewest tokens in an encoding
	MultipleOf int   // if above 0, lengths are rounded up to a multiple of it
	Left       bool  // pad before the tokens, as models that generate text want
	ID         int64 // if the file names none, that of "[PAD]" or "<pad>", or else 0
	TypeID     int64
}

// maxPadding keeps a wrong number from using up memory, since a padded token takes about 80 bytes. It does not limit a text.
const maxPadding = 1 << 20

type filePadding struct {
	Strategy   json.RawMessage `json:"strategy"`
	Direction  string          `json:"direction"`
	MultipleOf int             `json:"pad_to_multiple_of"`
	ID         int64           `json:"pad_id"`
	TypeID     int64           `json:"pad_type_id"`
}

func (f *filePadding) settings(t *Tokenizer) (Padding, error) {
	if f == nil {
		id, ok := t.ID("[PAD]")
		if !ok {
			id, _ = t.ID("<pad>")
		}
		return Padding{ID: id}, nil
	}
	var strategy struct{ Fixed int }
	if string(f.Strategy) != `"BatchLongest"` && json.Unmarshal(f.Strategy, &strategy) != nil {
		return Padding{}, fmt.Errorf("unknown strategy %.40q", f.Strategy)
	}
	p := Padding{Length: strategy.Fixed, MultipleOf: f.MultipleOf, Left: f.Direction == "Left", ID: f.ID, TypeID: f.TypeID}
	return p, p.check()
}

func (p Padding) check() error {
	if min(p.Length, p.MultipleOf) < 0 || max(p.Length, p.MultipleOf) > maxPadding {
		return fmt.Errorf("padding to %d tokens and a multiple of %d: both must be from 0 to %d",
			p.Length, p.MultipleOf, maxPadding)
	}
	return nil
}

// lengthFor returns the length to pad to, if the longest encoding has so many tokens.
func (p Padding) lengthFor(longest int) int {
	unit := max(p.MultipleOf, 1)
	return (max(longest, p.Length) + unit - 1) / unit * unit
}

func (t *Tokenizer) pad(e *Encoding, length int) {
	for i := range e.Overflow {
		t.pad(&e.Overflow[i], length)
	}
	p := t.Padding
	name, _ := t.Token(p.ID)
	e.IDs = fill(e.IDs, p.ID, length, p.Left)
	e.AttentionMask = fill(e.AttentionMask, 0, length, p.Left)
	e.TypeIDs = fill(e.TypeIDs, p.TypeID, length, p.Left)
	e.Tokens = fill(e.Tokens, name, length, p.Left)
	e.Sequences = fill(e.Sequences, -1, length, p.Left)
	e.Offsets = fill(e.Offsets, Span{}, length, p.Left)
	e.Words = fill(e.Words, -1, length, p.Left)
}

func fill[T any](values []T, filler T, length int, left bool) []T {
	if len(values) >= length {
		return values
	}
	padding := slices.Repeat([]T{filler}, length-len(values))
	if left {
		return append(padding, values...)
	}
	return append(values, padding...)
}

package tokenizer

import (
	"fmt"

	"github.com/amber/amber/tensor"
)

// A Batch is encodings of one length, and the inputs that they make for a model:
// tensors of int64 with a row for each encoding. Overflow gets no rows.
type Batch struct {
	Encodings                   []Encoding
	IDs, AttentionMask, TypeIDs *tensor.Tensor
}

// EncodeBatch encodes texts and pads them to one length.
func (t *Tokenizer) EncodeBatch(texts []string) (Batch, error) {
	return t.encodeBatch(len(texts), func(i int) []string { return texts[i : i+1] })
}

// EncodePairs encodes pairs of texts and pads them to one length.
func (t *Tokenizer) EncodePairs(pairs [][2]string) (Batch, error) {
	return t.encodeBatch(len(pairs), func(i int) []string { return pairs[i][:] })
}

func (t *Tokenizer) encodeBatch(rows int, texts func(row int) []string) (Batch, error) {
	err := t.check()
	if err != nil {
		return Batch{}, err
	}
	encodings := make([]Encoding, rows)
	longest := 0
	for i := range encodings {
		if encodings[i], err = t.encode(texts(i)); err != nil {
			return Batch{}, fmt.Errorf("text %d: %w", i, err)
		}
		longest = max(longest, len(encodings[i].IDs))
	}
	length := t.Padding.lengthFor(longest)
	var ids, mask, typeIDs []int64
	for i := range encodings {
		e := &encodings[i]
		t.pad(e, length)
		ids = append(ids, e.IDs...)
		mask = append(mask, e.AttentionMask...)
		typeIDs = append(typeIDs, e.TypeIDs...)
	}
	return Batch{
		Encodings:     encodings,
		IDs:           tensor.FromSlice(ids, rows, length),
		AttentionMask: tensor.FromSlice(mask, rows, length),
		TypeIDs:       tensor.FromSlice(typeIDs, rows, length),
	}, nil
}

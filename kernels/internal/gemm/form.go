package gemm

import "encoding/binary"

// A FormKey names an arrangement of a constant by the numbers that determine it.
type FormKey []byte

// NewFormKey starts the key of one kind of arrangement.
func NewFormKey(kind string) FormKey { return append(make(FormKey, 0, 48), kind...) }

// With appends numbers.
func (k FormKey) With(numbers ...int) FormKey {
	for _, n := range numbers {
		k = binary.AppendVarint(k, int64(n))
	}
	return k
}

func (k FormKey) withWalk(w walk) FormKey {
	k = k.With(len(w))
	for _, l := range w {
		k = k.With(l.size, l.stride)
	}
	return k
}

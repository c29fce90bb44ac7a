package proto

import (
	"encoding/binary"
	"fmt"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/amber/amber/internal/format/ir"
)

// Limits on a file, far above what models use: the largest have about 100,000 nodes.
const (
	maxMessages = 1 << 22
	maxDepth    = 200
)

// A reader walks one file. It reports a fault by panicking with an *ir.Error.
type reader struct {
	file     []byte
	messages int
	depth    int
}

// A field is one entry of a message.
type field struct {
	*reader
	number protowire.Number
	kind   protowire.Type
	// content is the value's bytes, without a length. It is a part of the file.
	content []byte
}

func (r *reader) failf(at []byte, format string, args ...any) {
	offset := cap(r.file) - cap(at)
	panic(&ir.Error{Message: fmt.Sprintf("byte %d: ", offset) + fmt.Sprintf(format, args...)})
}

// fields yields the entries of the message that f holds.
func (f field) fields() iter.Seq[field] {
	return func(yield func(field) bool) {
		rest := f.bytes()
		f.messages++
		f.depth++
		defer func() { f.depth-- }()
		if f.messages > maxMessages {
			f.failf(rest, "the model has more than the limit of %d nodes, attributes and other parts", maxMessages)
		}
		if f.depth > maxDepth {
			f.failf(rest, "messages are nested beyond the limit of %d", maxDepth)
		}
		for len(rest) > 0 {
			var next field
			if next, rest = f.split(rest); !yield(next) {
				return
			}
		}
	}
}

// split returns the first entry of a message, and the rest.
func (r *reader) split(message []byte) (field, []byte) {
	number, kind, tagLength := protowire.ConsumeTag(message)
	length := -1
	if tagLength > 0 && kind != protowire.StartGroupType {
		length = protowire.ConsumeFieldValue(number, kind, message[tagLength:])
	}
	if length < 0 {
		r.failf(message, "the file is cut short or damaged")
	}
	content := message[tagLength : tagLength+length]
	if kind == protowire.BytesType {
		content, _ = protowire.ConsumeBytes(content)
	}
	return field{r, number, kind, content}, message[tagLength+length:]
}

func (f field) expect(kind protowire.Type) {
	if f.kind != kind {
		f.failf(f.content, "field %d has wire type %d, where an ONNX model has %d", f.number, f.kind, kind)
	}
}

func (f field) bytes() []byte {
	f.expect(protowire.BytesType)
	return f.content
}

func (f field) text() string { return string(f.bytes()) }

func (f field) int() int64 {
	f.expect(protowire.VarintType)
	n, _ := protowire.ConsumeVarint(f.content)
	return int64(n)
}

// eachInt visits the numbers of a repeated field, packed or not.
func (f field) eachInt(visit func(int64)) {
	if f.kind != protowire.BytesType {
		visit(f.int())
		return
	}
	for rest := f.content; len(rest) > 0; {
		n, length := protowire.ConsumeVarint(rest)
		if length < 0 {
			f.failf(rest, "a list of integers is damaged")
		}
		visit(int64(n))
		rest = rest[length:]
	}
}

func (f field) appendInts(list []int64) []int64 {
	f.eachInt(func(n int64) { list = append(list, n) })
	return list
}

// appendFixed adds the bytes of a repeated field of floats. A packed list, the usual form, is not copied.
func (f field) appendFixed(data []byte, kind protowire.Type) []byte {
	if f.kind != protowire.BytesType {
		f.expect(kind)
	}
	if data == nil {
		return f.content[:len(f.content):len(f.content)]
	}
	return append(data, f.content...)
}

// appendLow adds the low bytes of n.
func appendLow(data []byte, n int64, size int) []byte {
	return binary.LittleEndian.AppendUint64(data, uint64(n))[:len(data)+size]
}

package protocol

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// field is one field of a protocol buffer. It has a number if it is a scalar, and otherwise bytes.
type field struct {
	id     int
	kind   protowire.Type
	number uint64
	bytes  []byte
}

// eachField calls visit for the fields of a message, in order, until it fails.
func eachField(message []byte, visit func(field) error) error {
	for len(message) > 0 {
		id, kind, tagLength := protowire.ConsumeTag(message)
		if tagLength < 0 {
			return malformed(tagLength)
		}
		f, length := consume(kind, message[tagLength:])
		if length < 0 {
			return malformed(length)
		}
		f.id = int(id)
		if err := visit(f); err != nil {
			return err
		}
		message = message[tagLength+length:]
	}
	return nil
}

func malformed(code int) error {
	return fmt.Errorf("the message is not a valid protocol buffer: %w", protowire.ParseError(code))
}

// consume reads a value, and returns its length, which is negative if it is malformed.
func consume(kind protowire.Type, data []byte) (f field, length int) {
	f.kind = kind
	switch kind {
	case protowire.VarintType:
		f.number, length = protowire.ConsumeVarint(data)
	case protowire.Fixed32Type:
		var number uint32
		number, length = protowire.ConsumeFixed32(data)
		f.number = uint64(number)
	case protowire.Fixed64Type:
		f.number, length = protowire.ConsumeFixed64(data)
	case protowire.BytesType:
		f.bytes, length = protowire.ConsumeBytes(data)
	default: // a group, which the protocol has none of
		length = -1
	}
	return f, length
}

// eachNumber calls visit for the numbers in a repeated field, packed or not.
func (f field) eachNumber(kind protowire.Type, visit func(uint64) error) error {
	if f.kind == kind {
		return visit(f.number)
	}
	if f.kind != protowire.BytesType {
		return fmt.Errorf("field %d has the wrong wire type", f.id)
	}
	for packed := f.bytes; len(packed) > 0; {
		element, length := consume(kind, packed)
		if length < 0 {
			return malformed(length)
		}
		if err := visit(element.number); err != nil {
			return err
		}
		packed = packed[length:]
	}
	return nil
}

// message builds a protocol buffer.
type message []byte

func (m message) bytes(id int, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, protowire.Number(id), protowire.BytesType), value)
}

func (m message) text(id int, values ...string) message {
	for _, value := range values {
		m = m.bytes(id, []byte(value))
	}
	return m
}

func (m message) number(id int, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, protowire.Number(id), protowire.VarintType), value)
}

func (m message) sizes(id int, shape []int) message {
	var packed []byte
	for _, size := range shape {
		packed = protowire.AppendVarint(packed, uint64(size))
	}
	return m.bytes(id, packed)
}

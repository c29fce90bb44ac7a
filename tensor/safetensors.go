package tensor

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sort"

	"github.com/amber/amber/internal/base/bitpack"
)

// maxSafetensorsHeader is the format's own limit.
const maxSafetensorsHeader = 100_000_000

// safetensorsMetadata is the one key of the header that names no tensor.
const safetensorsMetadata = "__metadata__"

var safetensorsCodes = [len(dtypes)]string{
	Bool: "BOOL", I8: "I8", I16: "I16", I32: "I32", I64: "I64", U8: "U8", U16: "U16", U32: "U32", U64: "U64",
	F4E2M1FN: "F4", F8E4M3FN: "F8_E4M3", F8E4M3FNUZ: "F8_E4M3FNUZ", F8E5M2: "F8_E5M2", F8E5M2FNUZ: "F8_E5M2FNUZ",
	F8E8M0FNU: "F8_E8M0", BF16: "BF16", F16: "F16", F32: "F32", F64: "F64", C64: "C64",
}

type safetensorsEntry struct {
	name    string
	DType   string    `json:"dtype"`
	Shape   []int     `json:"shape"`
	Offsets [2]uint64 `json:"data_offsets"`
}

// decodeSafetensors returns the members in the order of their data.
func decodeSafetensors(data []byte) ([]Member, error) {
	length, data := binary.LittleEndian.Uint64(data), data[8:]
	if length > min(uint64(len(data)), maxSafetensorsHeader) {
		return nil, fmt.Errorf("expected a safetensors header within the %d bytes left and the limit of %d, found one of %d",
			len(data), maxSafetensorsHeader, length)
	}
	var header map[string]json.RawMessage
	if err := json.Unmarshal(data[:length], &header); err != nil {
		return nil, fmt.Errorf("safetensors header: %w", err)
	}
	delete(header, safetensorsMetadata)
	var entries []safetensorsEntry
	for name, text := range header {
		entry := safetensorsEntry{name: name}
		if err := json.Unmarshal(text, &entry); err != nil {
			return nil, fmt.Errorf("member %q: %w", name, err)
		}
		entries = append(entries, entry)
	}
	sort.Slice(entries, func(i, j int) bool {
		a, b := entries[i], entries[j]
		return cmp.Or(slices.Compare(a.Offsets[:], b.Offsets[:]), cmp.Compare(a.name, b.name)) < 0
	})

	data = data[length:]
	members := make([]Member, len(entries))
	next := uint64(0)
	for i, entry := range entries {
		start, end := entry.Offsets[0], entry.Offsets[1]
		if start < next || end < start || end > uint64(len(data)) {
			return nil, fmt.Errorf("member %q: expected data between offsets %d and %d, found %d to %d", entry.name, next, len(data), start, end)
		}
		t, err := entry.tensor(data[start:end:end])
		if err != nil {
			return nil, fmt.Errorf("member %q: %w", entry.name, err)
		}
		members[i], next = Member{Name: entry.name, Tensor: t}, end
	}
	return members, nil
}

func (e *safetensorsEntry) tensor(data []byte) (*Tensor, error) {
	known := slices.Index(safetensorsCodes[:], e.DType)
	if known <= 0 {
		return nil, fmt.Errorf("expected an element type such as F32, found %.40q", e.DType)
	}
	if len(e.Shape) > maxRank {
		return nil, fmt.Errorf("expected at most %d axes, found %d", maxRank, len(e.Shape))
	}
	dtype := DType(known)
	if dtype == F4E2M1FN {
		elements := make([]byte, 2*len(data))
		bitpack.Unpack(elements, data, 4, false)
		data = elements
	}
	return FromBytes(dtype, normalized(dtype, data), e.Shape...)
}

func encodeSafetensors(w io.Writer, members []Member) error {
	// With the widest elements first, all are aligned.
	sort.SliceStable(members, func(i, j int) bool { return members[i].Tensor.dtype.Size() > members[j].Tensor.dtype.Size() })
	header := map[string]safetensorsEntry{}
	pieces := [][]byte{nil, nil}
	offset := uint64(0)
	for _, m := range members {
		t, data := m.Tensor, m.Tensor.data
		if m.Name == safetensorsMetadata {
			return fmt.Errorf("member %q: safetensors keeps that name for itself", m.Name)
		}
		if safetensorsCodes[t.dtype] == "" || t.dtype == F4E2M1FN && len(data)%2 != 0 {
			return fmt.Errorf("member %q: safetensors cannot hold %s: use .npz", m.Name, t.typeString())
		}
		if t.dtype == F4E2M1FN {
			data = bitpack.Pack(data, 4)
		}
		end := offset + uint64(len(data))
		header[m.Name] = safetensorsEntry{DType: safetensorsCodes[t.dtype], Shape: append([]int{}, t.shape...), Offsets: [2]uint64{offset, end}}
		pieces, offset = append(pieces, data), end
	}
	text, err := json.Marshal(header)
	if err != nil {
		return err
	}
	for len(text)%8 != 0 {
		text = append(text, ' ')
	}
	pieces[0], pieces[1] = binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text
	return writeAll(w, pieces)
}

package tensor

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/amber/amber/internal/base/atomicfile"
	"github.com/amber/amber/internal/base/filekind"
)

// maxRank is NumPy's limit, and that of artifacts.
const maxRank = 64

// Member is one tensor of a file.
type Member struct {
	// Name is empty in an .npy file. NumPy calls unnamed members of an .npz file arr_0, arr_1, ...
	Name   string
	Tensor *Tensor
	// Untyped is set if the file gives only the size of the elements, which is how
	// NumPy saves bf16 and the narrower types. Tensor is then U8 or U16; see As.
	Untyped bool
}

// As returns the member's tensor. If it is untyped, and its elements have the size of dtype, they take that type.
func (m Member) As(dtype DType) *Tensor {
	if !m.Untyped || dtype.Size() != m.Tensor.dtype.Size() {
		return m.Tensor
	}
	return &Tensor{dtype, m.Tensor.shape, normalized(dtype, m.Tensor.data)}
}

// Encoding is a file format, named by its extension.
type Encoding string

// The encodings.
const (
	NPY         Encoding = ".npy"
	NPZ         Encoding = ".npz"
	Safetensors Encoding = ".safetensors"
)

// ReadFile reads an .npy, .npz or .safetensors file, whatever its extension.
func ReadFile(path string) ([]Member, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	members, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return members, nil
}

// Decode returns the tensors in the content of an .npy, .npz or .safetensors
// file, which need not be trusted. They may share its memory.
func Decode(data []byte) ([]Member, error) {
	switch kind := filekind.Of(data); kind {
	case filekind.NPY:
		member, err := decodeNPY(data)
		if err != nil {
			return nil, err
		}
		return []Member{member}, nil
	case filekind.NPZ:
		return decodeNPZ(data)
	case filekind.Safetensors:
		return decodeSafetensors(data)
	default:
		return nil, fmt.Errorf("expected an .npy, .npz or .safetensors file, found %s", kind)
	}
}

// WriteFile writes the members in the encoding that the path's extension names. The file appears whole or not at all.
func WriteFile(path string, members ...Member) error {
	return atomicfile.Write(context.Background(), path, func(w io.Writer) error {
		return Encode(w, Encoding(strings.ToLower(filepath.Ext(path))), members...)
	})
}

// Encode writes the members to w. Member i is called arr_i if it has no name.
func Encode(w io.Writer, encoding Encoding, members ...Member) error {
	named := make([]Member, len(members))
	seen := map[string]bool{}
	for i, m := range members {
		if m.Name == "" {
			m.Name = fmt.Sprintf("arr_%d", i)
		}
		if seen[m.Name] {
			return fmt.Errorf("two tensors are named %q", m.Name)
		}
		named[i], seen[m.Name] = m, true
	}
	buffered := bufio.NewWriter(w)
	var err error
	switch encoding {
	case NPY:
		if len(named) != 1 {
			return fmt.Errorf("an .npy file holds one tensor, and there are %d: use .npz", len(named))
		}
		err = writeAll(buffered, encodeNPY(named[0]))
	case NPZ:
		err = encodeNPZ(buffered, named)
	case Safetensors:
		err = encodeSafetensors(buffered, named)
	default:
		err = fmt.Errorf("expected the extension .npy, .npz or .safetensors, found %q", string(encoding))
	}
	if err != nil {
		return err
	}
	return buffered.Flush()
}

func writeAll(w io.Writer, pieces [][]byte) error {
	for _, piece := range pieces {
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// normalized returns elements narrower than a byte as a Tensor holds them, whatever their spare bits were.
func normalized(dtype DType, data []byte) []byte {
	if dtype.Bits() >= 8 {
		return data
	}
	spare := 8 - dtype.Bits()
	clean := make([]byte, len(data))
	for i, b := range data {
		switch {
		case dtype == Bool:
			clean[i] = min(b, 1)
		case dtype.IsSigned():
			clean[i] = byte(int8(b<<spare) >> spare)
		default:
			clean[i] = b << spare >> spare
		}
	}
	return clean
}

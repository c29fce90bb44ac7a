package tensor

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/amber/amber/internal/base/atomicfile"
	"github.com/amber/amber/internal/base/bug"
	"github.com/amber/amber/internal/base/filekind"
)

// maxRank is NumPy's limit, and that of artifacts.
const maxRank = 64

// Member is one tensor of a file.
type Member struct {
	// Name is empty in an .npy file. NumPy calls unnamed members of an .npz file arr_0, arr_1, ...
	Name   string
	Tensor *Tensor
	// Untyped is set if the file says only that each element takes a byte, which is how
	// NumPy saves i4, most f8 types and the other narrow ones. Tensor is then U8; see As.
	Untyped bool
}

// As returns the member's tensor. One that is untyped takes dtype, if NumPy would have saved that
// type so and the bytes are values of it. Otherwise it becomes opaque, and no function accepts it.
func (m Member) As(dtype DType) *Tensor {
	t := m.Tensor
	if !m.Untyped {
		return t
	}
	savedSo := dtype.Size() == t.dtype.Size() && dtype.Size() > 0 && npyCodes[dtype] == ""
	if !savedSo || !holdsOnly(dtype, t.data) {
		return &Tensor{shape: t.shape}
	}
	return &Tensor{dtype, t.shape, normalized(dtype, t.data)}
}

// holdsOnly reports whether the bits that dtype does not use are clear, or copies of the sign.
func holdsOnly(dtype DType, data []byte) bool {
	if dtype.Bits() >= 8 {
		return true
	}
	return !slices.ContainsFunc(data, func(b byte) bool {
		extended := dtype.IsSigned() && signExtended(dtype, uint64(b)) == int64(int8(b))
		return b>>dtype.Bits() != 0 && !extended
	})
}

// Encoding is a file format, named by its extension.
type Encoding string

// The encodings.
const (
	NPY         Encoding = ".npy"
	NPZ         Encoding = ".npz"
	Safetensors Encoding = ".safetensors"
)

// ReadFile reads a file that [Decode] takes, whatever its extension, or a sharded
// checkpoint by its index, such as model.safetensors.index.json.
func ReadFile(path string) ([]Member, error) { return Read(path, os.ReadFile) }

// Read is [ReadFile] for files that readFile supplies, from an embed.FS or a mapping, say.
func Read(path string, readFile func(path string) ([]byte, error)) ([]Member, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	var members []Member
	if filekind.Of(data) == filekind.ShardIndex {
		members, err = readShards(path, data, readFile)
	} else {
		members, err = Decode(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return members, nil
}

// Decode returns the tensors in the content of an .npy, .npz, .safetensors or Flax .msgpack file, which need not
// be trusted. They may share its memory. What lies beside them and is no array of numbers, such as a string, is left out.
func Decode(data []byte) (_ []Member, err error) {
	defer bug.Catch(&err)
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
	case filekind.Flax:
		return decodeFlax(data)
	case filekind.Checkpoint:
		return nil, errors.New("a checkpoint from torch.save is a pickle, which Amber does not open: " +
			"save the tensors with safetensors.torch.save_file")
	default:
		return nil, fmt.Errorf("expected an .npy, .npz or .safetensors file, found %s", kind)
	}
}

func checkDistinct(members []Member) error {
	seen := make(map[string]bool, len(members))
	for _, m := range members {
		if seen[m.Name] {
			return fmt.Errorf("two tensors are named %q", m.Name)
		}
		seen[m.Name] = true
	}
	return nil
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
	for i, m := range members {
		if m.Name == "" {
			m.Name = fmt.Sprintf("arr_%d", i)
		}
		if m.Tensor == nil {
			return fmt.Errorf("member %q has no tensor", m.Name)
		}
		named[i] = m
	}
	if err := checkDistinct(named); err != nil {
		return err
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

package vm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/engine"
)

// A saved session is a .safetensors file with these members. Variables are named by position,
// which stripping keeps, and stored as bytes, since that format lacks most narrow types.
//
// Each run of a variable that is not all zeros is a member of its own, with "@" and its offset after the
// variable's name. The first release wrote whole variables under their bare names, and no digest or checksum.
const (
	savedRandom   = "random"
	savedDigest   = "program_digest"
	savedChecksum = "checksum"
	savedVariable = "variable_%d_%s"
)

// Runs are found a block at a time. Blocks grow with the state, so that the file's header stays small.
const (
	minBlock  = 512
	maxBlocks = 1 << 18
)

// Save writes the session's variables and its place in the random numbers.
// Zeros are left out, so a cache takes as much room as has been filled.
func (s *Session) Save(w io.Writer) error {
	return s.with(context.Background(), func(state *engine.State) error { return s.save(w, state) })
}

func (s *Session) save(w io.Writer, state *engine.State) error {
	members := []tensor.Member{
		{Name: savedRandom, Tensor: tensor.Scalar(state.Random)},
		{Name: savedDigest, Tensor: tensor.FromSlice(s.program.file.Digest[:])},
	}
	values := state.Values()
	total := 0
	for _, data := range values {
		total += len(data)
	}
	for i, data := range values {
		if data == nil {
			continue
		}
		for offset, run := range filledRuns(state, data, max(minBlock, total/maxBlocks)) {
			name := s.savedName(i) + "@" + strconv.Itoa(offset)
			members = append(members, tensor.Member{Name: name, Tensor: tensor.FromSlice(run)})
		}
	}
	members = append(members, tensor.Member{Name: savedChecksum, Tensor: tensor.Scalar(checksum(members))})
	return tensor.Encode(w, tensor.Safetensors, members...)
}

// filledRuns yields each run of blocks that are not all zeros, with its offset. If there is none, it yields an empty one.
func filledRuns(state *engine.State, data []byte, block int) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		isEmpty := func(at int) bool { return state.IsZero(data[at:min(at+block, len(data))]) }
		found := false
		for at := 0; at < len(data); at += block {
			start := at
			for at < len(data) && !isEmpty(at) {
				at += block
			}
			if at == start {
				continue
			}
			if found = true; !yield(start, data[start:min(at, len(data))]) {
				return
			}
		}
		if !found {
			yield(0, nil)
		}
	}
}

// checksum covers the names and bytes of the members, in whatever order they come.
func checksum(members []tensor.Member) uint32 {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	members = slices.Clone(members)
	sort.Slice(members, func(i, j int) bool { return members[i].Name < members[j].Name })
	for _, m := range members {
		if m.Name != savedChecksum {
			fmt.Fprintln(sum, m.Name, len(m.Tensor.Bytes()))
			sum.Write(m.Tensor.Bytes())
		}
	}
	return sum.Sum32()
}

// Restore replaces the session's state by one that Save wrote. It refuses one that is damaged, or is from a program
// with other code or weights; stripping and compressing make no difference. If it fails, nothing has changed.
func (s *Session) Restore(saved []byte) error {
	variables, random, err := s.readSaved(saved)
	if err != nil {
		return fmt.Errorf("saved session: %w", err)
	}
	return s.with(context.Background(), func(state *engine.State) error { return state.SetValues(variables, random) })
}

func (s *Session) readSaved(saved []byte) (variables [][]engine.Run, random uint64, err error) {
	members, err := tensor.Decode(saved)
	if err != nil {
		return nil, 0, err
	}
	named := func(name string) *tensor.Tensor {
		if i := slices.IndexFunc(members, func(m tensor.Member) bool { return m.Name == name }); i >= 0 {
			return members[i].Tensor
		}
		return nil
	}
	position, digest, sum := named(savedRandom), named(savedDigest), named(savedChecksum)
	if position == nil || position.DType() != tensor.U64 || position.Len() != 1 {
		return nil, 0, fmt.Errorf("expected a u64 scalar named %q", savedRandom)
	}
	isChecked := digest != nil || sum != nil
	if isChecked {
		if digest == nil || sum == nil || !bytes.Equal(sum.Bytes(), tensor.Scalar(checksum(members)).Bytes()) {
			return nil, 0, errors.New("it is damaged: its content does not match its checksum")
		}
		if own := s.program.file.Digest; !bytes.Equal(digest.Bytes(), own[:]) {
			return nil, 0, fmt.Errorf("it is from another program, whose digest is %.32x and not %x", digest.Bytes(), own)
		}
	}
	members = slices.DeleteFunc(members, func(m tensor.Member) bool {
		return m.Tensor == position || m.Tensor == digest || m.Tensor == sum
	})
	variables, err = s.runsOf(members, isChecked)
	return variables, tensor.Data[uint64](position)[0], err
}

// runsOf sorts members by variable. Unless inRuns is set, each must be a whole one.
func (s *Session) runsOf(members []tensor.Member, inRuns bool) ([][]engine.Run, error) {
	indices := map[string]int{}
	for i := range s.program.variables {
		indices[s.savedName(i)] = i
	}
	variables := make([][]engine.Run, len(s.program.variables))
	for _, m := range members {
		name, offsetText, isRun := strings.Cut(m.Name, "@")
		i, known := indices[name]
		if !known || isRun != inRuns {
			return nil, fmt.Errorf("this program has no variables like %q", m.Name)
		}
		data, size := m.Tensor.Bytes(), s.program.variables[i].Type.ByteLen()
		offset, err := strconv.Atoi(cmp.Or(offsetText, "0"))
		fits := err == nil && offset >= 0 && offset <= size-len(data)
		if !fits || !isRun && len(data) != size {
			return nil, fmt.Errorf("%q has %d bytes, which do not fit a variable of %d", m.Name, len(data), size)
		}
		variables[i] = append(variables[i], engine.Run{Offset: offset, Bytes: data})
	}
	return variables, nil
}

func (s *Session) savedName(variable int) string {
	return fmt.Sprintf(savedVariable, variable, s.program.variables[variable].Type)
}

package vm

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/engine"
)

// A saved session is a .safetensors file. Variables are named by position, which
// stripping keeps, and stored as bytes, since that format lacks most narrow types.
const (
	savedRandom   = "random"
	savedVariable = "variable_%d_%s"
)

// Save writes the session's variables and its place in the random numbers.
func (s *Session) Save(w io.Writer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	members := []tensor.Member{{Name: savedRandom, Tensor: tensor.Scalar(s.state.Random)}}
	for i, data := range s.state.Values() {
		if data != nil {
			members = append(members, tensor.Member{Name: s.savedName(i), Tensor: tensor.FromSlice(data)})
		}
	}
	return tensor.Encode(w, tensor.Safetensors, members...)
}

// Restore replaces the session's state by one that Save wrote for the same program. If it fails, nothing has changed.
func (s *Session) Restore(saved []byte) error {
	members, err := tensor.Decode(saved)
	if err != nil {
		return fmt.Errorf("saved session: %w", err)
	}
	byName := map[string]*tensor.Tensor{}
	for _, member := range members {
		byName[member.Name] = member.Tensor
	}
	random := byName[savedRandom]
	if random == nil || !engine.TypeOf(random).Equal(ir.TensorOf(tensor.U64)) {
		return fmt.Errorf("saved session: expected a u64 scalar named %q", savedRandom)
	}
	delete(byName, savedRandom)
	values := make([][]byte, len(s.program.variables))
	for i, v := range s.program.variables {
		if t := byName[s.savedName(i)]; t != nil && len(t.Bytes()) == v.Type.ByteLen() {
			values[i] = t.Bytes()
			delete(byName, s.savedName(i))
		}
	}
	if len(byName) > 0 {
		return fmt.Errorf("saved session: this program has no variables like %q", slices.Sorted(maps.Keys(byName)))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.SetValues(values, tensor.Data[uint64](random)[0])
}

func (s *Session) savedName(variable int) string {
	return fmt.Sprintf(savedVariable, variable, s.program.variables[variable].Type)
}

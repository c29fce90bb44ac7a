package engine

import (
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
)

// State is what lasts between the calls of a session.
type State struct {
	engine    *Engine
	variables map[*ir.Variable]*variable
	// Random is the position in the stream of seeds.
	Random uint64
}

type variable struct {
	data []byte
	// started is set once data is the variable's, and assigned once that means anything.
	started, assigned bool
}

// NewState returns the state before any call.
func (e *Engine) NewState(seed uint64) *State {
	return &State{engine: e, variables: map[*ir.Variable]*variable{}, Random: seed}
}

// Reset goes back to the state before any call, keeping the memory.
func (s *State) Reset(seed uint64) {
	s.Random = seed
	if len(s.variables) > 0 {
		for _, v := range s.variables {
			v.started, v.assigned = false, false
		}
	}
}

// variable returns a variable's memory, which gets its initial value on first use.
func (s *State) variable(source *ir.Variable) []byte {
	v := s.variables[source]
	if v == nil {
		v = &variable{data: s.engine.Charge(source.Type.ByteLen(), raw.Alloc)}
		s.variables[source] = v
	}
	if !v.started && source.Initial != nil {
		// Doubling spreads a single stored element over the rest.
		for filled := copy(v.data, kernel.Bytes(source.Initial)); filled < len(v.data); {
			filled += copy(v.data[filled:], v.data[:filled])
		}
		v.assigned = true
	}
	v.started = true
	return v.data
}

// access notes a store, and traps on a load that comes before any.
func (s *State) access(in *ir.Instr, source *ir.Variable) {
	v := s.variables[source]
	if v.assigned = v.assigned || in.Op == ir.OpStore; !v.assigned {
		kernel.Fail(in, "variable %q is read before it is written", source.Name)
	}
}

// nextKey is SplitMix64.
func (s *State) nextKey() uint64 {
	s.Random += 0x9E3779B97F4A7C15
	z := (s.Random ^ s.Random>>30) * 0xBF58476D1CE4E5B9
	z = (z ^ z>>27) * 0x94D049BB133111EB
	return z ^ z>>31
}

// Values returns the memory of each of the module's variables, or nil for one that no call has given a value.
func (s *State) Values() [][]byte {
	values := make([][]byte, len(s.engine.module.Variables))
	for i, source := range s.engine.module.Variables {
		if v := s.variables[source]; v != nil && v.assigned {
			values[i] = v.data
		}
	}
	return values
}

// SetValues undoes Values, copying the bytes. If it fails, nothing has changed.
func (s *State) SetValues(values [][]byte, random uint64) (err error) {
	defer recoverAbort(&err)
	for i, source := range s.engine.module.Variables {
		if values[i] != nil && s.variables[source] == nil {
			s.variables[source] = &variable{data: s.engine.Charge(len(values[i]), raw.Alloc)}
		}
	}
	s.Reset(random)
	for i, source := range s.engine.module.Variables {
		if v := s.variables[source]; values[i] != nil {
			copy(v.data, values[i])
			v.started, v.assigned = true, true
		}
	}
	return nil
}

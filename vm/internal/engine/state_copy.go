package engine

import (
	"slices"
)

// Values returns the memory of each of the module's variables, or nil for one that no call has given a value.
// It is valid for as long as the state is neither used nor dropped.
func (s *State) Values() [][]byte {
	values := make([][]byte, len(s.engine.module.Variables))
	for i, status := range s.status {
		if status == assigned {
			values[i] = s.bytesOf(i)
		}
	}
	return values
}

// SetValues undoes Values, copying the bytes. If it fails, nothing has changed.
func (s *State) SetValues(values [][]byte, random uint64) (err error) {
	defer func() { err = failure(recover()) }()
	s.allocate()
	// Paying for every page comes first, since only that can fail.
	s.eachPart(values, func(page int, _, _ []byte) { s.pay(page) })
	for page := range s.written.all() {
		clear(s.page(page))
	}
	s.eachPart(values, func(_ int, to, from []byte) { copy(to, from) })
	for i, value := range values {
		if s.status[i] = unstarted; value != nil {
			s.status[i] = assigned
		}
	}
	s.Random = random
	return nil
}

// eachPart visits the parts of the values that are not zero, a page at a time, with their places in the state.
func (s *State) eachPart(values [][]byte, visit func(page int, to, from []byte)) {
	for i, from := range values {
		to := s.bytesOf(i)
		for start := s.engine.sessions.starts[i]; len(from) > 0; {
			n := min(pageSize-start%pageSize, len(from))
			if !isZero(from[:n]) {
				visit(start/pageSize, to[:n], from[:n])
			}
			to, from = to[n:], from[n:]
			start += n
		}
	}
}

// Fork returns a state that starts as this one is. It copies only the pages that have been written.
func (s *State) Fork() (fork *State, err error) {
	fork = s.engine.NewState(s.Random)
	if s.memory == nil {
		return fork, nil
	}
	defer func() {
		if err = failure(recover()); err != nil {
			fork.Free()
			fork = nil
		}
	}()
	fork.allocate()
	fork.status = slices.Clone(s.status)
	for page := range s.written.all() {
		if !isZero(s.page(page)) {
			fork.pay(page)
			copy(fork.page(page), s.page(page))
		}
	}
	return fork, nil
}

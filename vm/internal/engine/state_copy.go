package engine

import "slices"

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

// IsZero reports whether part of a variable from Values is all zeros. It does not read pages that have never been written.
func (s *State) IsZero(part []byte) bool {
	first, end := s.pagesOf(part)
	for page := first; page < end; page++ {
		if s.written.has(page) {
			return isZero(part)
		}
	}
	return true
}

// A Run is the bytes of a variable from an offset on.
type Run struct {
	Offset int
	Bytes  []byte
}

// SetValues gives each variable the bytes of its runs, and zeros elsewhere. One
// without any is as it is before any call. If it fails, nothing has changed.
func (s *State) SetValues(values [][]Run, random uint64) error {
	// Paying for every page comes first, since only that can fail.
	needed, err := s.payFor(values)
	if err != nil {
		return err
	}
	var unneeded []int
	for page := range s.written.all() {
		if needed.has(page) {
			clear(s.page(page))
		} else {
			unneeded = append(unneeded, page)
		}
	}
	s.discard(unneeded)
	s.eachPart(values, func(_ int, to, from []byte) { copy(to, from) })
	for i, runs := range values {
		if s.status[i] = unstarted; len(runs) > 0 {
			s.status[i] = assigned
		}
	}
	s.Random = random
	return nil
}

// payFor pays for all the pages that the values need, and returns them; or else for none.
func (s *State) payFor(values [][]Run) (needed bitset, err error) {
	var added []int
	hadMemory := s.memory != nil
	defer func() {
		switch err = failure(recover()); {
		case err == nil:
		case hadMemory:
			s.discard(added)
		default:
			s.Free()
		}
	}()
	s.allocate()
	needed = make(bitset, len(s.written))
	s.eachPart(values, func(page int, _, _ []byte) {
		needed.add(page)
		if !s.written.has(page) {
			s.pay(page)
			added = append(added, page)
		}
	})
	return needed, nil
}

// eachPart visits the parts of the values that are not zero, a page at a time, with their places in the state.
func (s *State) eachPart(values [][]Run, visit func(page int, to, from []byte)) {
	for i, runs := range values {
		for _, run := range runs {
			start := s.engine.sessions.starts[i] + run.Offset
			for from := run.Bytes; len(from) > 0; {
				n := min(pageSize-start%pageSize, len(from))
				if !isZero(from[:n]) {
					visit(start/pageSize, s.memory.Bytes[start:][:n], from[:n])
				}
				from = from[n:]
				start += n
			}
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

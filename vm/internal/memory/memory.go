// Package memory decides where each buffer of a plan lives.
//
// The code it is given is naive: it copies into loop state, out of branches, into
// results, and before each update in place. Two buffers that a copy joins and that
// are never live together become one, and the copy disappears. That one rule keeps
// a KV cache in place, reuses donated inputs, and computes results where the caller
// wants them. What remains is packed into an arena by lifetime.
package memory

import (
	"cmp"
	"slices"
)

// Class says what kind of memory a buffer is.
type Class uint8

// The classes.
const (
	// Arena buffers are placed by Plan.
	Arena Class = iota
	// Cell buffers are scalar registers. They merge only with each other.
	Cell
	// Pinned buffers belong to the caller, who reads them afterwards. Arena buffers may merge into them.
	Pinned
	// ReadOnly buffers never merge.
	ReadOnly
)

// Buffer is a unit of storage. Steps name buffers by index.
type Buffer struct {
	Class Class
	Size  int
}

// Step is what liveness needs to know about one step. A buffer that a step changes
// only in part is among its Reads.
type Step struct {
	Reads, Writes []int
	// Copy marks a step that only copies the whole of its one read to its one write.
	Copy bool
	// Atomic marks a step that reads everything before it writes.
	Atomic bool
	// Jumps lists the steps that may come next, besides the following one unless Always is set.
	Jumps  []int
	Always bool
	// Loops counts the loops around the step; copies in more of them are removed first.
	Loops int
}

// Layout is the result of planning.
type Layout struct {
	// Home gives the buffer that each one has merged into, which may be itself.
	Home []int
	// Offset places each Arena buffer that is its own home.
	Offset []int64
	Arena  int64
}

// Plan lays out the buffers.
func Plan(buffers []Buffer, steps []Step) Layout {
	lives := liveness(buffers, steps)
	home := coalesce(buffers, steps, lives)
	offset, arena := pack(buffers, lives)
	return Layout{home, offset, arena}
}

// coalesce merges buffers and their lives, leaving a merged buffer none of its own.
func coalesce(buffers []Buffer, steps []Step, lives []life) []int {
	home := make([]int, len(buffers))
	for i := range home {
		home[i] = i
	}
	find := func(i int) int {
		for home[i] != i {
			home[i] = home[home[i]]
			i = home[i]
		}
		return i
	}
	copies := slices.DeleteFunc(slices.Clone(steps), func(s Step) bool { return !s.Copy })
	slices.SortStableFunc(copies, func(a, b Step) int { return cmp.Compare(b.Loops, a.Loops) })
	for _, s := range copies {
		guest, host := find(s.Reads[0]), find(s.Writes[0])
		if buffers[guest].Class == Pinned {
			guest, host = host, guest
		}
		from, into := buffers[guest].Class, buffers[host].Class
		compatible := from == Arena && (into == Arena || into == Pinned) || from == Cell && into == Cell
		if guest != host && compatible && !lives[guest].overlaps(lives[host]) {
			home[guest] = host
			lives[guest], lives[host] = nil, lives[host].with(lives[guest])
		}
	}
	for i := range home {
		home[i] = find(i)
	}
	return home
}

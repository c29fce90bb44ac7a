// Package memory decides where each buffer of a plan lives.
//
// The code it is given is naive: it copies into loop state, out of branches, into
// results, and before each update in place. Two buffers that a copy joins and that
// are never live together become one, and the copy disappears. That one rule keeps
// a KV cache in place, reuses donated inputs, and computes results where the caller
// wants them. What remains is packed into an arena by lifetime.
package memory

import (
	"slices"
	"sort"
)

// Class says what kind of memory a buffer is.
type Class uint8

// The classes.
const (
	// Arena buffers are placed by Layout.Pack.
	Arena Class = iota
	// Cell buffers are scalar registers. They merge only with each other.
	Cell
	// Pinned buffers belong to the caller, who reads them afterwards. Arena buffers may merge into them.
	Pinned
	// ReadOnly buffers never merge.
	ReadOnly
)

// Step is what liveness needs to know about one step. It names buffers by index. A buffer that a step changes
// only in part is among its Reads.
type Step struct {
	Reads, Writes []int
	// Copy marks a step that only copies the whole of its one read to its one write.
	Copy bool
	// Atomic marks a step that reads everything before it writes.
	Atomic bool
	Scope  *Scope
}

// Scope is the steps from Start up to End: all of them, a loop, or one branch of a case.
type Scope struct {
	Parent     *Scope
	Start, End int
	// Branches lists the scopes of a case in order, this one among them. It is nil for a loop.
	Branches []*Scope
	// Exit is where in a loop its body starts, which is also where it may be left.
	Exit int
	// Loops counts the loops around the steps; copies in more of them are removed first.
	Loops int

	// The last buffer, plus one, that was found to be live at the start and after the end.
	enteredFor, leftFor int
}

// Layout is the result of planning. It holds for buffers of any size.
type Layout struct {
	// Home gives the buffer that each one has merged into, which may be itself.
	Home []int
	// events lists the starts and ends of the lives of the arena's buffers, in order.
	events []event
}

// Plan lays out buffers of the given classes. All is the scope of all the steps. Poll panics if the work has been cancelled.
func Plan(buffers []Class, steps []Step, all *Scope, poll func()) Layout {
	lives := liveness(buffers, steps, all, poll)
	home := coalesce(buffers, steps, lives, poll)
	return Layout{home, eventsOf(buffers, lives)}
}

// coalesce merges buffers and their lives, leaving a merged buffer none of its own.
func coalesce(buffers []Class, steps []Step, lives []life, poll func()) []int {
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
	sort.SliceStable(copies, func(i, j int) bool { return copies[i].Scope.Loops > copies[j].Scope.Loops })
	for _, s := range copies {
		poll()
		merged, kept := find(s.Reads[0]), find(s.Writes[0])
		if buffers[merged] == Pinned {
			merged, kept = kept, merged
		}
		from, into := buffers[merged], buffers[kept]
		compatible := from == Arena && (into == Arena || into == Pinned) || from == Cell && into == Cell
		if merged != kept && compatible && !lives[merged].overlaps(lives[kept]) {
			home[merged] = kept
			lives[merged], lives[kept] = nil, lives[kept].with(lives[merged])
		}
	}
	for i := range home {
		home[i] = find(i)
	}
	return home
}

package importer

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Unsupported lists the ops of a source that have no lowering. An importer fills
// it before lowering anything, so that a user learns of them all at once.
// The zero Unsupported is empty.
type Unsupported struct {
	// Advice, if any, is the last line of the message.
	Advice string
	ops    map[string]*unsupportedOp
}

type unsupportedOp struct {
	users map[string]bool
	note  string
}

// Add records that op is used in a layer or function, and what is worth
// saying about the op, if anything. All three must be printable.
func (u *Unsupported) Add(op, user, note string) {
	if u.ops == nil {
		u.ops = map[string]*unsupportedOp{}
	}
	if u.ops[op] == nil {
		u.ops[op] = &unsupportedOp{users: map[string]bool{}, note: note}
	}
	u.ops[op].users[user] = true
}

// Len returns the number of distinct ops.
func (u *Unsupported) Len() int { return len(u.ops) }

const (
	maxListedOps   = 100
	maxListedUsers = 3
)

// String gives a line to each op, in order of name.
func (u *Unsupported) String() string {
	lines := []string{fmt.Sprintf("unsupported operators (%d):", len(u.ops))}
	names := slices.Sorted(maps.Keys(u.ops))
	for _, name := range names[:min(len(names), maxListedOps)] {
		lines = append(lines, "  "+name+u.ops[name].describe())
	}
	if u.Advice != "" {
		lines = append(lines, u.Advice)
	}
	return strings.Join(lines, "\n")
}

func (op *unsupportedOp) describe() string {
	users := slices.Sorted(maps.Keys(op.users))
	listed := min(len(users), maxListedUsers)
	text := ", in " + strings.Join(users[:listed], ", ")
	if listed < len(users) {
		text += fmt.Sprintf(" and %d more", len(users)-listed)
	}
	if op.note != "" {
		text += " [" + op.note + "]"
	}
	return text
}

// Refuse abandons the import unless the list is empty.
func (f *Frame) Refuse(list *Unsupported) {
	f.Need(list.Len() == 0, "%s", list)
}

package ir

import (
	"slices"

	"github.com/amber/amber/tensor"
)

// A program may run as a grid of processes, replicas by partitions. Three ops
// connect them; importers build every collective from these.

// MaxProcesses bounds the size of a grid, and so the numbers that name processes.
const MaxProcesses = 1 << 16

// Scope says whom the numbers in a group or a pair stand for.
type Scope uint8

// The scopes.
const (
	// Replicas are those in the process's own partition.
	Replicas Scope = 0
	// Partitions are those of the process's own replica.
	Partitions Scope = 1
	// Processes are numbered replica * partitions + partition.
	Processes Scope = 2
	// WholeReplicas are replicas in partition 0, then the same in partition 1, and so on.
	WholeReplicas Scope = 3
	// Host is the embedder, which has no number.
	Host Scope = 4
)

// Names implements Enum.
func (Scope) Names() []string {
	return []string{"replicas", "partitions", "processes", "whole_replicas", "host"}
}

// ProcessID selects which of its numbers a process asks for.
type ProcessID struct{ Scope Scope }

// Exchange divides the grid into groups.
type Exchange struct {
	// Purpose names the collective. The members of a group must agree on it, and on Channel.
	Purpose string
	Channel int
	Scope   Scope
	// Members lists the groups one after another, and Lengths their lengths. With no groups, all form one.
	Members, Lengths []int
}

// Transfer names a queue: a channel between pairs of processes, or to or from the host.
type Transfer struct {
	Channel int
	Scope   Scope
	// Sources and Targets pair processes. They are empty if Scope is Host.
	Sources, Targets []int
}

// FeedChannel is the host's channel for infeed and outfeed.
const FeedChannel = -1

func processIDRule(in check) []Type {
	scope := in.Attrs.(*ProcessID).Scope
	need(scope <= Processes, "expected a scope of replicas, partitions or processes, found %s", scope.Names()[scope])
	return one(tensor.U32, nil)
}

func exchangeRule(in check) []Type {
	a := in.Attrs.(*Exchange)
	need(a.Scope != Host, "expected groups of processes, found the host")
	needProcesses("groups", a.Members)
	left := len(a.Members)
	for _, n := range a.Lengths {
		need(0 < n && n <= left, "expected a group of 1 to %d members, found %d", left, n)
		left -= n
	}
	need(left == 0, "%d members belong to no group", left)

	members := Dynamic
	if len(a.Lengths) > 0 && a.Scope != WholeReplicas && slices.Min(a.Lengths) == slices.Max(a.Lengths) {
		members = a.Lengths[0]
	}
	types := one(tensor.I32, nil)
	for _, x := range in.Args {
		needClass("an operand", x.Type, anyElements)
		types = append(types, Type{x.DType, append([]int{members}, x.Shape...)})
	}
	return types
}

func sendRule(in check) []Type {
	a := in.Attrs.(*Transfer)
	need(a.Scope != WholeReplicas, "expected pairs of single processes, found whole replicas")
	need(a.Scope != Host || len(a.Sources) == 0, "expected no pairs for the host, found %d", len(a.Sources))
	needLen("targets", a.Targets, len(a.Sources))
	needProcesses("sources", a.Sources)
	needProcesses("targets", a.Targets)
	return nil
}

func recvRule(in check) []Type {
	sendRule(in)
	return Types(in.Args)
}

func needProcesses(what string, ids []int) {
	seen := map[int]bool{}
	for _, id := range ids {
		need(0 <= id && id < MaxProcesses, "%s: expected a process from 0 to %d, found %d", what, MaxProcesses-1, id)
		need(!seen[id], "%s: process %d is repeated", what, id)
		seen[id] = true
	}
}

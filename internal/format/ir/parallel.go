package ir

import (
	"fmt"
	"strings"
)

// ParallelCall names the custom call that runs public functions as a grid of
// processes. Its arguments are those of each in turn, and so are its results.
const ParallelCall = "interpreter.run_parallel"

// Parallel is the configuration of a ParallelCall.
type Parallel struct {
	Replicas, Partitions int
	// Programs names the function of each process.
	Programs []string
	// Infeed names functions without arguments, whose results the host offers on FeedChannel.
	Infeed []string
}

// Config returns the two counts, then the quoted names.
func (p Parallel) Config() string {
	var s strings.Builder
	fmt.Fprintf(&s, "%d %d", p.Replicas, p.Partitions)
	for _, names := range [][]string{p.Programs, p.Infeed} {
		for _, name := range names {
			fmt.Fprintf(&s, " %q", name)
		}
	}
	return s.String()
}

// ParseParallel is the inverse of Parallel.Config.
func ParseParallel(config string) (p Parallel, err error) {
	r := strings.NewReader(config)
	_, err = fmt.Fscanf(r, "%d %d", &p.Replicas, &p.Partitions)
	var names []string
	for err == nil && r.Len() > 0 {
		names = append(names, "")
		_, err = fmt.Fscanf(r, " %q", &names[len(names)-1])
	}
	if err != nil || p.Replicas < 1 || p.Partitions < 1 || p.Partitions > len(names)/p.Replicas {
		return p, fmt.Errorf("expected counts of replicas and partitions, and a quoted function for each process, found %.80q", config)
	}
	p.Programs, p.Infeed = names[:p.Replicas*p.Partitions], names[p.Replicas*p.Partitions:]
	return p, nil
}

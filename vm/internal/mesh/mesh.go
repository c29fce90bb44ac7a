// Package mesh runs a grid of processes, one goroutine each, and carries out
// the ops by which they communicate.
//
// A process is running, waiting or done, and only a running one can wake another.
// So when none is running, those that wait never will be, and get an error that
// says what each was waiting in.
package mesh

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Grid describes the processes to run. They are numbered replica * Partitions + partition.
type Grid struct {
	Replicas, Partitions int
	// Send and Recv are the host's side of transfers.
	Send func(ctx context.Context, process, channel int, values []*tensor.Tensor) error
	Recv func(ctx context.Context, process, channel int) ([]*tensor.Tensor, error)
	// Echo replaces the host with one that offers on each channel what any process
	// has sent there, and on ir.FeedChannel only the entries of Infeed.
	Echo   bool
	Infeed [][]*tensor.Tensor
}

// maxNesting bounds grids that processes start, which could otherwise recur without end.
const maxNesting = 8

type world struct {
	Grid
	nesting, weight int          // weight is the product of its size and those of the enclosing grids
	queued          atomic.Int64 // the weight of the messages that wait

	mu        sync.Mutex
	processes []*process
	running   int
	meetings  map[string]*meeting
	queues    map[route]*queue
}

type process struct {
	*world
	id        int
	waitingIn *ir.Instr // nil unless it waits
	wake      chan reply
}

type reply struct {
	message
	err error
}

// message is some values, and the instruction and process that gave them.
type message struct {
	values []*tensor.Tensor
	in     *ir.Instr
	from   int
}

type processKey struct{}

// Run calls body for each process, with a context that Step needs. It waits for
// them all, and returns the first error, which cancels the others.
func Run(ctx context.Context, g Grid, body func(ctx context.Context, process int) error) error {
	w := &world{Grid: g, weight: 1, meetings: map[string]*meeting{}, queues: map[route]*queue{}}
	if outer, ok := ctx.Value(processKey{}).(*process); ok {
		w.nesting, w.weight = outer.nesting+1, outer.weight
	}
	if g.Replicas < 1 || g.Partitions < 1 || g.Partitions > ir.MaxProcesses/w.weight/g.Replicas {
		return fmt.Errorf("expected 1 to %d processes, found %s", ir.MaxProcesses/w.weight, w.size())
	}
	if w.nesting > maxNesting {
		return fmt.Errorf("grids of processes nest more than %d deep", maxNesting)
	}
	w.running = g.Replicas * g.Partitions
	w.weight *= w.running
	for id := range w.running {
		w.processes = append(w.processes, &process{world: w, id: id, wake: make(chan reply, 1)})
	}
	for _, values := range g.Infeed {
		w.put(hostRoute(ir.FeedChannel), message{values: values})
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var group sync.WaitGroup
	var first sync.Once
	var failure error
	for _, p := range w.processes {
		group.Go(func() {
			if err := body(context.WithValue(ctx, processKey{}, p), p.id); err != nil {
				first.Do(func() { failure = err })
				cancel(failure)
				return // still counted as running, so that its failure is not taken for a deadlock
			}
			w.mu.Lock()
			defer w.mu.Unlock()
			w.pause()
		})
	}
	group.Wait()
	return failure
}

func (w *world) size() string {
	return fmt.Sprintf("%d replica(s) of %d partition(s)", w.Replicas, w.Partitions)
}

// Step runs a process_id, exchange, send or recv. It keeps no argument, and its
// results may be shared with other processes, so must not be changed.
// Afford is told how many bytes the grid is about to hold, and panics if they are too many.
func Step(ctx context.Context, in *ir.Instr, args []*tensor.Tensor, afford func(bytes int64)) ([]*tensor.Tensor, error) {
	p, ok := ctx.Value(processKey{}).(*process)
	if !ok {
		return nil, errors.New("the call is not part of a grid of processes")
	}
	switch in.Op {
	case ir.OpProcessID:
		id, _ := p.number(in.Attrs.(*ir.ProcessID).Scope)
		return []*tensor.Tensor{tensor.Scalar(uint32(id))}, nil
	case ir.OpExchange:
		return p.exchange(ctx, message{args, in, p.id}, afford)
	case ir.OpSend:
		afford(p.queued.Load() + weigh(args))
		return nil, p.send(ctx, message{clone(args), in, p.id})
	default:
		return p.recv(ctx, in, args)
	}
}

// wait gives up the lock, and blocks until p is resumed.
func (p *process) wait(ctx context.Context, in *ir.Instr) (message, error) {
	p.waitingIn = in
	p.pause()
	p.mu.Unlock()
	select {
	case r := <-p.wake:
		return r.message, r.err
	case <-ctx.Done():
		return message{}, context.Cause(ctx)
	}
}

// resume wakes p if it waits.
func (p *process) resume(r reply) {
	if p.waitingIn != nil {
		p.waitingIn = nil
		p.running++
		p.wake <- r
	}
}

// pause notes that a process has stopped running, and looks for a deadlock.
func (w *world) pause() {
	if w.running--; w.running > 0 {
		return
	}
	if i := slices.IndexFunc(w.processes, func(p *process) bool { return p.waitingIn != nil }); i >= 0 {
		w.processes[i].resume(reply{err: w.deadlock()})
	}
}

func (w *world) deadlock() error {
	const shown = 8
	var states []string
	var last string
	for _, p := range w.processes {
		state := "has finished"
		if p.waitingIn != nil {
			state = "waits in " + p.waitingIn.Place()
		}
		// In a large grid, the first of each run of like processes tells the story.
		if len(w.processes) <= shown || state != last && len(states) < shown {
			states = append(states, w.name(p.id)+" "+state)
		}
		last = state
	}
	return errors.New("deadlock: " + strings.Join(states, "; "))
}

func (w *world) name(id int) string {
	if w.Partitions == 1 {
		return fmt.Sprintf("replica %d", id)
	}
	return fmt.Sprintf("replica %d partition %d", id/w.Partitions, id%w.Partitions)
}

// number returns p's number in a scope, and how many numbers the scope has.
func (p *process) number(scope ir.Scope) (own, count int) {
	switch scope {
	case ir.Partitions:
		return p.id % p.Partitions, p.Partitions
	case ir.Processes:
		return p.id, len(p.processes)
	default:
		return p.id / p.Partitions, p.Replicas
	}
}

// peer returns the process that has number n in p's scope.
func (p *process) peer(scope ir.Scope, n int) int {
	own, _ := p.number(scope)
	if scope == ir.Partitions || scope == ir.Processes {
		return p.id + n - own
	}
	return p.id + (n-own)*p.Partitions
}

// checkNumbers checks that the grid has every process that an op names.
func (p *process) checkNumbers(scope ir.Scope, numbers []int) error {
	if _, count := p.number(scope); len(numbers) > 0 && slices.Max(numbers) >= count {
		what := strings.TrimPrefix(scope.Names()[scope], "whole_")
		return fmt.Errorf("it needs at least %d %s, but the call runs on %s", slices.Max(numbers)+1, what, p.size())
	}
	return nil
}

// weigh returns about how many bytes a message of the values takes.
func weigh(values []*tensor.Tensor) int64 {
	const bookkeeping = 128
	bytes := int64(bookkeeping)
	for _, v := range values {
		bytes += bookkeeping + int64(len(v.Bytes()))
	}
	return bytes
}

func clone(values []*tensor.Tensor) []*tensor.Tensor {
	copies := make([]*tensor.Tensor, len(values))
	for i, v := range values {
		copies[i] = tensor.New(v.DType(), v.Shape()...)
		copy(copies[i].Bytes(), v.Bytes())
	}
	return copies
}

// typesOf returns the values' types as text, in which a missing value differs from any other.
func typesOf(values []*tensor.Tensor) string {
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = "nil"
		if v != nil {
			names[i] = ir.TensorOf(v.DType(), v.Shape()...).String()
		}
	}
	return "(" + strings.Join(names, ", ") + ")"
}

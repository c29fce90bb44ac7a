package vm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/mesh"
)

// Grid describes the processes of a call whose program has collectives, and the host that they talk to.
// Processes are numbered replica*Partitions + partition. An ordinary call is a grid of one, without a host.
type Grid struct {
	// Replicas and Partitions are the sides of the grid. 0 means 1.
	Replicas, Partitions int
	// Send takes what a process sends to the host, and may keep it. Receive supplies what a process
	// asks of the host. Processes call them concurrently. Where one is nil, its transfers trap.
	Send    func(ctx context.Context, process, channel int, values []*tensor.Tensor) error
	Receive func(ctx context.Context, process, channel int) ([]*tensor.Tensor, error)
}

// FeedChannel is the channel of infeed and outfeed in a [Grid].
const FeedChannel = ir.FeedChannel

// CallGrid runs the function once for each process of a grid, all at the same time. It takes
// and returns a list of tensors for each. Processes that disagree about a collective, or wait
// for one another in vain, fail with a [Trap] that says where each of them is.
func (f *Func) CallGrid(ctx context.Context, grid Grid, inputs ...[]*tensor.Tensor) ([][]*tensor.Tensor, error) {
	if f.session != nil {
		return nil, errors.New("a session's function cannot run as a grid, whose processes would share its variables")
	}
	g := mesh.Grid{Replicas: grid.Replicas, Partitions: grid.Partitions, Send: grid.Send, Recv: grid.Receive}
	g.Replicas, g.Partitions = cmp.Or(g.Replicas, 1), cmp.Or(g.Partitions, 1)
	if len(inputs)%g.Replicas != 0 || len(inputs)/g.Replicas != g.Partitions {
		return nil, f.mismatch("expected inputs for %d x %d processes, found %d lists", g.Replicas, g.Partitions, len(inputs))
	}
	if err := f.program.enter(); err != nil {
		return nil, err
	}
	defer f.program.running.Done()
	return runGrid(ctx, g, slices.Repeat([]*Func{f}, len(inputs)), inputs)
}

// runAlone runs f as a grid of one. It copies the lists, so that those of other calls need not be on the heap.
func (f *Func) runAlone(ctx context.Context, outputs, inputs []*tensor.Tensor) error {
	out, in := slices.Clone(outputs), slices.Clone(inputs)
	defer copy(outputs, out)
	return mesh.Run(ctx, mesh.Grid{Replicas: 1, Partitions: 1}, func(ctx context.Context, _ int) error { return f.run(ctx, out, in) })
}

func runGrid(ctx context.Context, g mesh.Grid, funcs []*Func, inputs [][]*tensor.Tensor) ([][]*tensor.Tensor, error) {
	outputs := make([][]*tensor.Tensor, len(funcs))
	err := mesh.Run(ctx, g, func(ctx context.Context, process int) error {
		f := funcs[process]
		outputs[process] = make([]*tensor.Tensor, len(f.source.Results))
		if err := f.check(outputs[process], inputs[process]); err != nil {
			return err
		}
		return f.run(ctx, outputs[process], inputs[process])
	})
	if err != nil {
		return nil, err
	}
	return outputs, nil
}

// runParallel is the host function of ir.ParallelCall.
func (p *Program) runParallel(ctx context.Context, call *ir.CustomCall, args []*tensor.Tensor) ([]*tensor.Tensor, error) {
	config, err := ir.ParseParallel(call.Config)
	if err != nil {
		return nil, err
	}
	var funcs []*Func
	var inputs [][]*tensor.Tensor
	for _, name := range slices.Concat(config.Programs, config.Infeed) {
		f, err := p.Func(name)
		if err != nil {
			return nil, err
		}
		n := min(len(f.source.Body.Params), len(args))
		funcs, inputs, args = append(funcs, f), append(inputs, args[:n]), args[n:]
	}
	if len(args) > 0 {
		return nil, fmt.Errorf("%d arguments belong to no process", len(args))
	}
	g, n := mesh.Grid{Replicas: config.Replicas, Partitions: config.Partitions, Echo: true}, len(config.Programs)
	if len(config.Infeed) > 0 {
		if g.Infeed, err = runGrid(ctx, mesh.Grid{Replicas: len(config.Infeed), Partitions: 1}, funcs[n:], inputs[n:]); err != nil {
			return nil, err
		}
	}
	outputs, err := runGrid(ctx, g, funcs[:n], inputs[:n])
	return slices.Concat(outputs...), err
}

// communicates reports whether a module has ops that need a grid.
func communicates(m *ir.Module) bool {
	for _, f := range m.Funcs {
		for in := range f.Body.All() {
			if in.Op == ir.OpProcessID || in.Op == ir.OpExchange || in.Op == ir.OpSend || in.Op == ir.OpRecv {
				return true
			}
		}
	}
	return false
}

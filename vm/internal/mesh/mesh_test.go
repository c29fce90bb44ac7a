package mesh

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

func instr(op ir.Op, attrs any, name string) *ir.Instr {
	return &ir.Instr{Op: op, Attrs: attrs, Loc: &ir.Loc{Op: name}}
}

func scalar(n int) []*tensor.Tensor { return []*tensor.Tensor{tensor.Scalar(int32(n))} }

func TestGroupsOfEachScope(t *testing.T) {
	for name, c := range map[string]struct {
		exchange ir.Exchange
		want     [6][]int32 // what each process of 2 replicas by 3 partitions gathers
	}{
		"replicas":       {ir.Exchange{Scope: ir.Replicas, Members: []int{1, 0}, Lengths: []int{2}}, [6][]int32{{3, 0}, {4, 1}, {5, 2}, {3, 0}, {4, 1}, {5, 2}}},
		"all replicas":   {ir.Exchange{Scope: ir.Replicas}, [6][]int32{{0, 3}, {1, 4}, {2, 5}, {0, 3}, {1, 4}, {2, 5}}},
		"partitions":     {ir.Exchange{Scope: ir.Partitions, Members: []int{2, 0, 1}, Lengths: []int{2, 1}}, [6][]int32{{2, 0}, {1}, {2, 0}, {5, 3}, {4}, {5, 3}}},
		"some processes": {ir.Exchange{Scope: ir.Processes, Members: []int{5, 1}, Lengths: []int{2}}, [6][]int32{{0, 0}, {5, 1}, {0, 0}, {0, 0}, {0, 0}, {5, 1}}},
		"whole replicas": {ir.Exchange{Scope: ir.WholeReplicas, Members: []int{0, 1}, Lengths: []int{1, 1}}, [6][]int32{{0, 1, 2}, {0, 1, 2}, {0, 1, 2}, {3, 4, 5}, {3, 4, 5}, {3, 4, 5}}},
	} {
		t.Run(name, func(t *testing.T) {
			var got [6][]int32
			in := instr(ir.OpExchange, &c.exchange, name)
			require.NoError(t, Run(t.Context(), Grid{Replicas: 2, Partitions: 3}, func(ctx context.Context, id int) error {
				for range 50 { // a fast process must not disturb the round that a slow one is leaving
					results, err := Step(ctx, in, scalar(id), func(int64) {})
					if err != nil {
						return err
					}
					got[id] = tensor.Data[int32](results[1])
				}
				return nil
			}))
			assert.Equal(t, c.want, got)
		})
	}
}

func TestMessagesKeepTheirOrder(t *testing.T) {
	link := &ir.Transfer{Channel: 1, Sources: []int{0}, Targets: []int{1}}
	var got [2][]int32
	require.NoError(t, Run(t.Context(), Grid{Replicas: 2, Partitions: 1}, func(ctx context.Context, id int) error {
		value := scalar(0)
		for n := range 3 {
			tensor.Data[int32](value[0])[0] = int32(n + 1) // the sender may reuse its memory
			if _, err := Step(ctx, instr(ir.OpSend, link, "send"), value, func(int64) {}); err != nil {
				return err
			}
		}
		for range 3 {
			values, err := Step(ctx, instr(ir.OpRecv, link, "recv"), scalar(-1), func(int64) {})
			if err != nil {
				return err
			}
			got[id] = append(got[id], tensor.Data[int32](values[0])[0])
		}
		return nil
	}))
	assert.Equal(t, [2][]int32{{-1, -1, -1}, {1, 2, 3}}, got)
}

func TestFaultsAreErrorsThatNameTheOps(t *testing.T) {
	sum := instr(ir.OpExchange, &ir.Exchange{Purpose: "sum"}, "the sum")
	gather := instr(ir.OpExchange, &ir.Exchange{Purpose: "gather"}, "the gather")
	link := &ir.Transfer{Sources: []int{0}, Targets: []int{1}}
	send, recv := instr(ir.OpSend, link, "the send"), instr(ir.OpRecv, link, "the recv")
	floats := []*tensor.Tensor{tensor.Scalar[float32](1)}
	for name, c := range map[string]struct {
		ops    [2]*ir.Instr
		second []*tensor.Tensor
		want   []string
	}{
		"one never comes":  {[2]*ir.Instr{sum, nil}, nil, []string{"deadlock: replica 0 waits in the sum; replica 1 has finished"}},
		"both wait":        {[2]*ir.Instr{sum, recv}, scalar(1), []string{"deadlock: replica 0 waits in the sum; replica 1 waits in the recv"}},
		"other collective": {[2]*ir.Instr{sum, gather}, scalar(1), []string{"mismatch", "replica 0 is in the sum", "replica 1 is in the gather"}},
		"other type":       {[2]*ir.Instr{sum, sum}, floats, []string{"mismatch", "(i32)", "(f32)"}},
		"other message":    {[2]*ir.Instr{send, recv}, floats, []string{"replica 1 expects (f32), but replica 0 in the send sent (i32)"}},
		"no host":          {[2]*ir.Instr{instr(ir.OpRecv, &ir.Transfer{Scope: ir.Host}, ""), nil}, nil, []string{"no handler"}},
		"grid too small": {
			[2]*ir.Instr{instr(ir.OpExchange, &ir.Exchange{Members: []int{0, 3}, Lengths: []int{2}}, ""), nil}, nil,
			[]string{"needs at least 4 replicas, but the call runs on 2 replica(s)"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			err := Run(t.Context(), Grid{Replicas: 2, Partitions: 1}, func(ctx context.Context, id int) (err error) {
				if c.ops[id] != nil {
					_, err = Step(ctx, c.ops[id], [][]*tensor.Tensor{scalar(0), c.second}[id], func(int64) {})
				}
				return err
			})
			for _, want := range c.want {
				assert.ErrorContains(t, err, want)
			}
		})
	}
}

func TestAFailureReleasesThoseWhoWait(t *testing.T) {
	failure := errors.New("out of coffee")
	err := Run(t.Context(), Grid{Replicas: 4, Partitions: 1}, func(ctx context.Context, id int) error {
		if id == 3 {
			return failure
		}
		_, err := Step(ctx, instr(ir.OpExchange, &ir.Exchange{}, "sum"), scalar(id), func(int64) {})
		return err
	})
	assert.Same(t, failure, err)
}

func TestGridsAreBounded(t *testing.T) {
	var nest func(ctx context.Context, _ int) error
	nest = func(ctx context.Context, _ int) error { return Run(ctx, Grid{Replicas: 1, Partitions: 1}, nest) }
	assert.ErrorContains(t, nest(t.Context(), 0), "nest more than 8 deep")
	assert.ErrorContains(t, Run(t.Context(), Grid{Replicas: 1 << 15, Partitions: 4}, nest), "expected 1 to 65536 processes")
	assert.ErrorContains(t, Run(t.Context(), Grid{}, nest), "expected 1 to 65536 processes")
}

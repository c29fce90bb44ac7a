package mesh

import (
	"context"
	"fmt"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// meeting is an exchange that some of its group have reached.
type meeting struct {
	first   message
	types   string
	stacks  []*tensor.Tensor
	arrived int
}

func (p *process) exchange(ctx context.Context, m message, afford func(bytes int64)) ([]*tensor.Tensor, error) {
	a := m.in.Attrs.(*ir.Exchange)
	if err := p.checkNumbers(a.Scope, a.Members); err != nil {
		return nil, err
	}
	group := p.group(a)
	afford(int64(len(group)) * weigh(m.values))
	position := slices.Index(group, p.id)
	results := []*tensor.Tensor{tensor.Scalar(int32(position))}
	if position < 0 {
		return append(results, newStacks(m.values, len(group))...), nil
	}
	key, types := fmt.Sprint(group), typesOf(m.values)

	p.mu.Lock()
	at := p.meetings[key]
	if at == nil {
		at = &meeting{first: m, types: types, stacks: newStacks(m.values, len(group))}
		p.meetings[key] = at
	}
	if other := at.first.in.Attrs.(*ir.Exchange); other.Purpose != a.Purpose || other.Channel != a.Channel || at.types != types {
		p.mu.Unlock()
		return nil, fmt.Errorf("mismatch: %s, but %s", p.describe(m, types), p.describe(at.first, at.types))
	}
	for i, v := range m.values {
		copy(at.stacks[i].Bytes()[position*len(v.Bytes()):], v.Bytes())
	}
	if at.arrived++; at.arrived < len(group) {
		_, err := p.wait(ctx, m.in)
		return append(results, at.stacks...), err
	}
	delete(p.meetings, key)
	for _, id := range group {
		p.processes[id].resume(reply{})
	}
	p.mu.Unlock()
	return append(results, at.stacks...), nil
}

func (w *world) describe(m message, types string) string {
	a := m.in.Attrs.(*ir.Exchange)
	return fmt.Sprintf("%s is in %s, for %q of %s on channel %d", w.name(m.from), m.in.Place(), a.Purpose, types, a.Channel)
}

// group returns the processes in p's group, or in the first one if p is in none.
func (p *process) group(a *ir.Exchange) []int {
	own, count := p.number(a.Scope)
	var numbers []int
	if len(a.Lengths) == 0 {
		numbers = ir.Axes(count)
	}
	rest := a.Members
	for _, n := range a.Lengths {
		if numbers == nil || slices.Contains(rest[:n], own) {
			numbers = rest[:n]
		}
		rest = rest[n:]
	}
	var group []int
	if a.Scope != ir.WholeReplicas {
		for _, n := range numbers {
			group = append(group, p.peer(a.Scope, n))
		}
		return group
	}
	for partition := range p.Partitions {
		for _, replica := range numbers {
			group = append(group, replica*p.Partitions+partition)
		}
	}
	return group
}

func newStacks(values []*tensor.Tensor, members int) []*tensor.Tensor {
	stacks := make([]*tensor.Tensor, len(values))
	for i, v := range values {
		stacks[i] = tensor.New(v.DType(), append([]int{members}, v.Shape()...)...)
	}
	return stacks
}

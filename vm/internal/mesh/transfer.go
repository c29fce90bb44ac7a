package mesh

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// route names a queue.
type route struct{ channel, from, to int }

func hostRoute(channel int) route { return route{channel, -1, -1} }

// queue holds messages that wait for a process, or processes that wait for a message.
type queue struct {
	messages  []message
	receivers []*process
}

var errNoHost = errors.New("it transfers to or from the host, but the call has no handler for that")

func (p *process) send(ctx context.Context, m message) error {
	a := m.in.Attrs.(*ir.Transfer)
	r := hostRoute(a.Channel)
	switch {
	case a.Scope != ir.Host:
		to, err := p.partner(a.Scope, a.Sources, a.Targets)
		if to < 0 {
			return err
		}
		r = route{a.Channel, p.id, to}
	case p.Send != nil:
		return p.Send(ctx, p.id, a.Channel, m.values)
	case !p.Echo:
		return errNoHost
	case a.Channel == ir.FeedChannel:
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.put(r, m)
	return nil
}

func (p *process) recv(ctx context.Context, in *ir.Instr, otherwise []*tensor.Tensor) ([]*tensor.Tensor, error) {
	a := in.Attrs.(*ir.Transfer)
	var m message
	var err error
	switch {
	case a.Scope != ir.Host:
		var from int
		if from, err = p.partner(a.Scope, a.Targets, a.Sources); from < 0 {
			return clone(otherwise), err
		}
		m, err = p.take(ctx, route{a.Channel, from, p.id}, in)
	case p.Recv != nil:
		m.values, err = p.Recv(ctx, p.id, a.Channel)
	case p.Echo:
		m, err = p.take(ctx, hostRoute(a.Channel), in)
	default:
		err = errNoHost
	}
	if found, expected := typesOf(m.values), typesOf(otherwise); err == nil && found != expected {
		sender := "the host"
		if m.in != nil {
			sender = p.name(m.from) + " in " + m.in.Place()
		}
		err = fmt.Errorf("mismatch: %s expects %s, but %s sent %s", p.name(p.id), expected, sender, found)
	}
	return m.values, err
}

// partner returns the process in others that is paired with p's entry in own, or -1.
func (p *process) partner(scope ir.Scope, own, others []int) (int, error) {
	n, _ := p.number(scope)
	i := slices.Index(own, n)
	if err := p.checkNumbers(scope, slices.Concat(own, others)); err != nil || i < 0 {
		return -1, err
	}
	return p.peer(scope, others[i]), nil
}

func (w *world) queue(r route) *queue {
	if w.queues[r] == nil {
		w.queues[r] = &queue{}
	}
	return w.queues[r]
}

func (w *world) put(r route, m message) {
	q := w.queue(r)
	if len(q.receivers) == 0 {
		q.messages = append(q.messages, m)
		w.queued.Add(weigh(m.values))
		return
	}
	q.receivers[0].resume(reply{message: m})
	q.receivers = q.receivers[1:]
}

func (p *process) take(ctx context.Context, r route, in *ir.Instr) (message, error) {
	p.mu.Lock()
	q := p.queue(r)
	if len(q.messages) == 0 {
		q.receivers = append(q.receivers, p)
		return p.wait(ctx, in)
	}
	defer p.mu.Unlock()
	m := q.messages[0]
	q.messages[0], q.messages = message{}, q.messages[1:]
	p.queued.Add(-weigh(m.values))
	return m, nil
}

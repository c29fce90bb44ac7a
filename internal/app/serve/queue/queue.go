// Package queue runs the requests for one model on a few workers. It sheds those that
// would wait too long, and joins those that are waiting into batches.
package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/amber/amber/tensor"
)

var (
	// ErrBusy means that a request was shed without being run.
	ErrBusy = errors.New("the server is too busy")
	// ErrClosed means that the queue takes no more requests.
	ErrClosed = errors.New("the queue is closed")
)

const (
	// margin multiplies the expected time to an answer, so that what is accepted meets its deadline on a bad day too.
	margin = 2
	// memory is the number of recent calls, roughly, that the expected time is the mean of.
	memory = 8
)

// Func is a model's function.
type Func func(ctx context.Context, inputs ...*tensor.Tensor) ([]*tensor.Tensor, error)

// Options configure a queue.
type Options struct {
	// Workers is the most calls that run at once, and MaxWaiting the most requests that wait for one.
	Workers, MaxWaiting int
	// MaxRows is the most rows that a batch is given. Below 2, requests run alone.
	MaxRows int
	// OnCall is told of each call as it starts: how long each of its requests waited.
	OnCall func(waits []time.Duration)
}

// Queue is safe for concurrent use.
type Queue struct {
	call    Func
	options Options
	workers sync.WaitGroup

	mu      sync.Mutex
	waiting []*request
	busy    int // workers
	running int // requests
	closed  bool
	// recentTime and recentRequests are decaying sums over calls. Their ratio is what a request costs a worker.
	recentTime, recentRequests float64
}

type request struct {
	ctx     context.Context
	inputs  []*tensor.Tensor
	rows    int // or 0, if it cannot join a batch
	arrived time.Time
	answer  chan answer
}

type answer struct {
	outputs []*tensor.Tensor
	err     error
}

// New returns a queue for a function.
func New(call Func, options Options) *Queue { return &Queue{call: call, options: options} }

// Call waits for the function's results, or for ctx to end. The results may share memory with those of other requests.
func (q *Queue) Call(ctx context.Context, inputs []*tensor.Tensor) ([]*tensor.Tensor, error) {
	r := &request{ctx: ctx, inputs: inputs, rows: Rows(inputs), arrived: time.Now(), answer: make(chan answer, 1)}
	if err := q.admit(r); err != nil {
		return nil, err
	}
	select {
	case a := <-r.answer:
		return a.outputs, a.err
	case <-ctx.Done():
		q.mu.Lock()
		defer q.mu.Unlock()
		q.waiting = slices.DeleteFunc(q.waiting, func(other *request) bool { return other == r })
		return nil, context.Cause(ctx)
	}
}

func (q *Queue) admit(r *request) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return ErrClosed
	}
	// An idle worker takes anything, so an expectation that has grown too long is put right.
	if q.busy < q.options.Workers {
		q.busy++
		q.running++
		q.workers.Go(func() { q.work([]*request{r}) })
		return nil
	}
	if len(q.waiting) >= q.options.MaxWaiting {
		return fmt.Errorf("%w: %d requests are waiting for this model", ErrBusy, len(q.waiting))
	}
	ahead := float64(q.running+len(q.waiting)) / float64(q.options.Workers)
	expected := time.Duration((ahead + 1) * q.recentTime / max(q.recentRequests, 1))
	if deadline, has := r.ctx.Deadline(); has && margin*expected > time.Until(deadline) {
		return fmt.Errorf("%w: the answer would take about %s, too near the deadline", ErrBusy, expected.Round(time.Millisecond))
	}
	q.waiting = append(q.waiting, r)
	return nil
}

// work runs batches until none is waiting.
func (q *Queue) work(batch []*request) {
	for len(batch) > 0 {
		start := time.Now()
		if q.options.OnCall != nil {
			waits := make([]time.Duration, len(batch))
			for i, r := range batch {
				waits[i] = start.Sub(r.arrived)
			}
			q.options.OnCall(waits)
		}
		q.run(batch)
		batch = q.next(len(batch), time.Since(start))
	}
}

// next notes that some requests are done, and takes the oldest that waits with those that can join it.
func (q *Queue) next(done int, elapsed time.Duration) []*request {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.recentTime += float64(elapsed) - q.recentTime/memory
	q.recentRequests += float64(done) - q.recentRequests/memory
	q.running -= done
	// More than a worker's share would leave the others idle while these wait for one long call.
	share := (q.running + len(q.waiting) + q.options.Workers - 1) / q.options.Workers
	var batch []*request
	rows := 0
	q.waiting = slices.DeleteFunc(q.waiting, func(r *request) bool {
		if len(batch) > 0 {
			hasRoom := len(batch) < share && rows+r.rows <= q.options.MaxRows
			if !hasRoom || !joins(batch[0], r) {
				return false
			}
		}
		batch = append(batch, r)
		rows += r.rows
		return true
	})
	if q.running += len(batch); len(batch) == 0 {
		q.busy--
	}
	return batch
}

func joins(a, b *request) bool {
	return a.rows > 0 && b.rows > 0 && slices.EqualFunc(a.inputs, b.inputs, sameRowType)
}

// run answers each request. If a batch fails, they run one by one, so that only a bad one fails.
func (q *Queue) run(batch []*request) {
	if len(batch) > 1 {
		lists := make([][]*tensor.Tensor, len(batch))
		for i, r := range batch {
			lists[i] = r.inputs
		}
		ctx, stop := whileAnyWaits(batch)
		results, err := CallBatch(ctx, q.call, lists)
		stop()
		if err == nil {
			for i, r := range batch {
				r.answer <- answer{outputs: results[i]}
			}
			return
		}
	}
	for _, r := range batch {
		if r.ctx.Err() == nil {
			outputs, err := q.call(r.ctx, r.inputs...)
			r.answer <- answer{outputs, err}
		}
	}
}

// whileAnyWaits returns a context that ends when those of all the requests have.
func whileAnyWaits(batch []*request) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var gone atomic.Int64
	stops := make([]func() bool, len(batch))
	for i, r := range batch {
		stops[i] = context.AfterFunc(r.ctx, func() {
			if gone.Add(1) == int64(len(batch)) {
				cancel()
			}
		})
	}
	return ctx, func() {
		for _, stop := range stops {
			stop()
		}
		cancel()
	}
}

// Waiting returns the number of requests that wait for a worker.
func (q *Queue) Waiting() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting)
}

// Close refuses new requests, and returns when those that it has accepted are answered.
func (q *Queue) Close() {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	q.workers.Wait()
}

package queue_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/app/serve/queue"
	"github.com/amber/amber/tensor"
)

// These tests run on synctest's clock, which moves only when every goroutine waits.

var errNegative = errors.New("negative")

// echo returns its input after a second, and refuses a negative one.
type echo struct {
	mu        sync.Mutex
	shapes    [][]int
	cancelled int
}

func (e *echo) call(ctx context.Context, inputs ...*tensor.Tensor) ([]*tensor.Tensor, error) {
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.shapes = append(e.shapes, inputs[0].Shape())
	switch {
	case ctx.Err() != nil:
		e.cancelled++
		return nil, ctx.Err()
	case slices.Min(tensor.Data[int32](inputs[0])) < 0:
		return nil, errNegative
	}
	return inputs, nil
}

// submit sends the literals in order, all at one time, and returns how each ended.
func submit(ctx context.Context, t *testing.T, q *queue.Queue, literals ...string) []error {
	errs := make([]error, len(literals))
	var clients sync.WaitGroup
	for i, literal := range literals {
		x, err := tensor.Parse(literal)
		require.NoError(t, err)
		clients.Go(func() {
			var outputs []*tensor.Tensor
			if outputs, errs[i] = q.Call(ctx, []*tensor.Tensor{x}); errs[i] == nil {
				assert.Equal(t, x.String(), outputs[0].String())
			}
		})
		synctest.Wait()
	}
	clients.Wait()
	return errs
}

func TestRequestsOfEqualShapeAreJoined(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var model echo
		q := queue.New(model.call, queue.Options{Workers: 1, MaxWaiting: 9, MaxRows: 4})
		errs := submit(t.Context(), t, q, "1x2xi32=1", "1x2xi32=2", "1x3xi32=3", "2x2xi32=4,5,6,7", "2x2xi32=8", "1x2xi32=9", "1x3xi32=10")
		require.NoError(t, errors.Join(errs...))
		assert.Equal(t, [][]int{{1, 2}, {4, 2}, {2, 3}, {2, 2}}, model.shapes)
	})
}

func TestBadRequestFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := queue.New(new(echo).call, queue.Options{Workers: 1, MaxWaiting: 9, MaxRows: 4})
		assert.Equal(t, []error{nil, nil, errNegative, nil}, submit(t.Context(), t, q, "1xi32=1", "1xi32=2", "1xi32=-3", "1xi32=4"))
	})
}

func TestFullQueueSheds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := queue.New(new(echo).call, queue.Options{Workers: 2, MaxWaiting: 1})
		errs := submit(t.Context(), t, q, slices.Repeat([]string{"i32=1"}, 4)...)
		require.NoError(t, errors.Join(errs[:3]...))
		assert.ErrorIs(t, errs[3], queue.ErrBusy)
	})
}

func TestWhatIsAcceptedMeetsItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := queue.New(new(echo).call, queue.Options{Workers: 1, MaxWaiting: 99})
		submit(t.Context(), t, q, "i32=1")
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		errs := submit(ctx, t, q, slices.Repeat([]string{"i32=1"}, 30)...)
		require.NoError(t, errors.Join(errs[:5]...))
		for _, err := range errs[5:] {
			assert.ErrorIs(t, err, queue.ErrBusy)
		}
	})
}

func TestBatchStopsWhenNobodyWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var model echo
		q := queue.New(model.call, queue.Options{Workers: 1, MaxWaiting: 9, MaxRows: 2})
		ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
		defer cancel()
		late := context.DeadlineExceeded
		assert.Equal(t, []error{nil, late, late, late}, submit(ctx, t, q, slices.Repeat([]string{"1xi32=1"}, 4)...))
		q.Close()
		assert.Equal(t, [][]int{{1}, {2}}, model.shapes)
		assert.Equal(t, 1, model.cancelled)
	})
}

func TestCloseAnswersWhatWasAccepted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := queue.New(new(echo).call, queue.Options{Workers: 1, MaxWaiting: 9})
		time.AfterFunc(time.Millisecond, q.Close)
		assert.Equal(t, []error{nil, nil}, submit(t.Context(), t, q, "i32=1", "i32=2"))
		assert.Equal(t, []error{queue.ErrClosed}, submit(t.Context(), t, q, "i32=1"))
	})
}

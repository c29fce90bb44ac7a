package main

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// tally holds the outcomes of requests.
type tally struct {
	mu         sync.Mutex
	latencies  []time.Duration // of those that were answered
	shed, late int
	err        error
	elapsed    time.Duration
}

func (t *tally) request(c client) {
	start := time.Now()
	_, err := c()
	latency := time.Since(start)
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case err == nil:
		t.latencies = append(t.latencies, latency)
	case errors.Is(err, errShed):
		t.shed++
	case errors.Is(err, errLate):
		t.late++
	default:
		t.err = err
	}
}

func (t *tally) rate() float64 { return float64(len(t.latencies)) / t.elapsed.Seconds() }

func (t *tally) percentile(p int) string {
	if len(t.latencies) == 0 {
		return "-"
	}
	slices.Sort(t.latencies)
	return fmt.Sprintf("%.1f ms", t.latencies[(len(t.latencies)-1)*p/100].Seconds()*1000)
}

// closedLoop has each client send its next request when it has an answer, as perf_analyzer's concurrency mode does.
func closedLoop(c client, clients int, duration time.Duration) *tally {
	t, start := new(tally), time.Now()
	var running sync.WaitGroup
	for range clients {
		running.Go(func() {
			for time.Since(start) < duration {
				t.request(c)
			}
		})
	}
	running.Wait()
	t.elapsed = time.Since(start)
	return t
}

// openLoop sends requests at a fixed rate, whatever becomes of them.
func openLoop(c client, rate float64, duration time.Duration) *tally {
	t, start := new(tally), time.Now()
	var running sync.WaitGroup
	for i := range int(rate * duration.Seconds()) {
		time.Sleep(time.Until(start.Add(time.Duration(float64(i) / rate * float64(time.Second)))))
		running.Go(func() { t.request(c) })
	}
	running.Wait()
	t.elapsed = time.Since(start)
	return t
}

// leastBusy sends each request through the client that has the fewest open.
func leastBusy(clients []client) client {
	var mu sync.Mutex
	open := make([]int, len(clients))
	return func() ([]byte, error) {
		mu.Lock()
		i := slices.Index(open, slices.Min(open))
		open[i]++
		mu.Unlock()
		data, err := clients[i]()
		mu.Lock()
		defer mu.Unlock()
		open[i]--
		return data, err
	}
}

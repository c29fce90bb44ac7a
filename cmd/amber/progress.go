package main

import (
	"cmp"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/amber/amber/internal/app/cli"
)

// progress shows a spinner for work that is taking long, or a bar once it knows how much there is, if
// standard error is a terminal.
type progress struct {
	done, total   atomic.Int64
	quit, stopped chan struct{}
}

func startProgress(task string) *progress {
	p := &progress{quit: make(chan struct{}), stopped: make(chan struct{})}
	if cli.IsTerminal(os.Stderr) {
		go p.show(os.Stderr, task, 500*time.Millisecond)
	} else {
		close(p.stopped)
	}
	return p
}

func (p *progress) show(w io.Writer, task string, delay time.Duration) {
	defer close(p.stopped)
	// Failing to draw is no reason to fail.
	var bar *progressbar.ProgressBar
	for {
		select {
		case <-p.quit:
			if bar != nil {
				_ = bar.Clear()
			}
			return
		case <-time.After(delay):
		}
		delay = 100 * time.Millisecond
		total := cmp.Or(p.total.Load(), -1)
		if bar == nil || total > 0 && bar.GetMax64() != total {
			bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(w), progressbar.OptionSetSpinnerChangeInterval(0))
		}
		bar.Describe(cli.Escape(task))
		_ = bar.Set64(min(p.done.Load(), max(total-1, 0))) // a full bar would stay on the screen
	}
}

// Update implements encoder.Progress.
func (p *progress) Update(done, total int64) {
	p.done.Store(done)
	p.total.Store(total)
}

func (p *progress) stop() {
	close(p.quit)
	<-p.stopped
}

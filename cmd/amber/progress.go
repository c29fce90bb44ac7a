package main

import (
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/amber/amber/internal/app/cli"
)

// progress shows a spinner for work that is taking long, if standard error is a terminal.
type progress struct {
	written       atomic.Int64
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
		if delay = 100 * time.Millisecond; bar == nil {
			bar = progressbar.NewOptions(-1, progressbar.OptionSetWriter(w), progressbar.OptionSetSpinnerChangeInterval(0))
		}
		text := cli.Escape(task)
		if n := p.written.Load(); n > 0 {
			text += ": " + cli.Bytes(n).String()
		}
		bar.Describe(text)
	}
}

// Write counts bytes, for the spinner to show.
func (p *progress) Write(b []byte) (int, error) {
	p.written.Add(int64(len(b)))
	return len(b), nil
}

func (p *progress) stop() {
	close(p.quit)
	<-p.stopped
}

package main

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestProgressShowsTheTaskAndThenClearsItsLine(t *testing.T) {
	screen, w := io.Pipe()
	p := &progress{quit: make(chan struct{}), stopped: make(chan struct{})}
	p.Update(1, 4)
	var err error
	go p.show(w, "writing \x1b.bc", 0)

	lines := bufio.NewReader(screen)
	for line := ""; !strings.Contains(line, `writing \x1b.bc  25%`); {
		line, err = lines.ReadString('%')
		require.NoError(t, err)
	}
	go func() {
		p.stop()
		w.Close()
	}()
	rest, err := io.ReadAll(lines)
	require.NoError(t, err)
	assert.Regexp(t, `\r +\r$`, string(rest))
}

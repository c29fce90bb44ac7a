package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/amber/amber/fuzz"
	"github.com/amber/amber/internal/app/cli"
)

const eraseLine = "\r\x1b[K"

// A console prints messages and progress. On a terminal, the line of progress is redrawn in place.
type console struct {
	file  *os.File
	live  bool
	shown time.Time
}

func newConsole(file *os.File) *console {
	return &console{file: file, live: cli.IsTerminal(file), shown: time.Now()}
}

// log prints text that may quote a damaged file.
func (c *console) log(text string) {
	if c.live {
		fmt.Fprint(c.file, eraseLine)
	}
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\t", "    "), "\n") {
		fmt.Fprintln(c.file, cli.Escape(line))
	}
}

func (c *console) progress(s *fuzz.Summary) {
	switch waited := time.Since(c.shown); {
	case c.live && waited > time.Second/4:
		fmt.Fprint(c.file, eraseLine, s)
	case waited > 10*time.Second:
		fmt.Fprintln(c.file, s)
	default:
		return
	}
	c.shown = time.Now()
}

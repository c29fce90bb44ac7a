package cli

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/amber/amber/internal/base/atomicfile"
	"github.com/amber/amber/internal/base/mapped"
)

// Stream is the path that stands for standard input or output.
const Stream = "-"

// Read returns the content of a file or of standard input. A mapping lasts as long as the process.
func Read(path string) ([]byte, error) {
	open := mapped.Open
	if path == Stream {
		open = func(string) (*mapped.File, error) { return mapped.Read(os.Stdin) }
	}
	f, err := open(path)
	if err != nil {
		return nil, err
	}
	return f.Data, nil
}

// Name returns what messages call the file that Read reads.
func Name(path string) string {
	if path == Stream {
		return "<stdin>"
	}
	return path
}

// Write writes a file, whole or not at all, or else standard output.
func Write(ctx context.Context, path string, fill func(io.Writer) error) error {
	if path == Stream {
		return fill(os.Stdout)
	}
	return atomicfile.Write(ctx, path, fill)
}

// WriteBinary is Write for what a terminal cannot show.
func WriteBinary(ctx context.Context, path string, fill func(io.Writer) error) error {
	if path == Stream && IsTerminal(os.Stdout) {
		return errors.New("standard output is a terminal, and the output is binary: redirect it or name a file")
	}
	return Write(ctx, path, fill)
}

// IsTerminal reports whether a person is reading f.
func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"golang.org/x/term"

	"github.com/amber/amber/internal/base/atomicfile"
	"github.com/amber/amber/internal/base/mapped"
)

// Stream is the path that stands for standard input or output.
const Stream = "-"

// Read returns the content of a file or of standard input. A mapping lasts as long as the process.
// From then on, Write refuses to replace that file.
func Read(path string) ([]byte, error) {
	open := mapped.Open
	info, _ := os.Stat(path)
	if path == Stream {
		open = func(string) (*mapped.File, error) { return mapped.Read(os.Stdin) }
		info, _ = os.Stdin.Stat()
	}
	f, err := open(path)
	if err != nil {
		return nil, err
	}
	protect(Name(path), info)
	return f.Data, nil
}

// Name returns what messages call the file that Read reads.
func Name(path string) string {
	if path == Stream {
		return "<stdin>"
	}
	return path
}

// inUse lists the files that the command has read.
var inUse struct {
	sync.Mutex
	files []usedFile
}

type usedFile struct {
	name string
	info fs.FileInfo
}

func protect(name string, info fs.FileInfo) {
	inUse.Lock()
	defer inUse.Unlock()
	if info != nil && info.Mode().IsRegular() {
		inUse.files = append(inUse.files, usedFile{name, info})
	}
}

// MayReplace lets Write replace a file that has been read, for a command that is meant to work in place.
func MayReplace(path string) {
	info, _ := os.Stat(path)
	inUse.Lock()
	defer inUse.Unlock()
	inUse.files = slices.DeleteFunc(inUse.files, func(f usedFile) bool { return os.SameFile(f.info, info) })
}

// CheckOutput refuses a path that leads, by any name, to a file that the command has read.
func CheckOutput(path string) error {
	info, err := os.Stat(path)
	if err != nil || path == Stream {
		return nil
	}
	inUse.Lock()
	defer inUse.Unlock()
	for _, f := range inUse.files {
		if os.SameFile(f.info, info) {
			return fmt.Errorf("writing %s would destroy %s, which this command reads: name another file", path, f.name)
		}
	}
	return nil
}

// Write writes a file, whole or not at all, or else standard output.
func Write(ctx context.Context, path string, fill func(io.Writer) error) error {
	if path == Stream {
		return fill(os.Stdout)
	}
	if err := CheckOutput(path); err != nil {
		return err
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

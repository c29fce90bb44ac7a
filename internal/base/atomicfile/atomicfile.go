// Package atomicfile writes files that appear whole or not at all.
package atomicfile

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write gives path the content that fill writes. If fill fails or ctx ends
// first, path is left as it was. A device or a pipe is written directly.
func Write(ctx context.Context, path string, fill func(io.Writer) error) error {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		return write(path, os.O_WRONLY, fill)
	}

	temporary := filepath.Join(filepath.Dir(path), ".amber-"+rand.Text())
	defer os.Remove(temporary)
	// The process may exit soon after ctx ends, with fill still running.
	defer context.AfterFunc(ctx, func() { os.Remove(temporary) })()
	err = write(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fill)
	if err == nil && old != nil {
		err = os.Chmod(temporary, old.Mode().Perm())
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err == nil {
		return os.Rename(temporary, path)
	}
	if e := (*fs.PathError)(nil); errors.As(err, &e) && e.Path == temporary {
		e.Path = path
	}
	return err
}

func write(path string, flags int, fill func(io.Writer) error) error {
	f, err := os.OpenFile(path, flags, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(fill(f), f.Close())
}

// Package atomicfile writes files that appear whole or not at all, where a shell's redirection would put them.
//
// The content goes to a draft beside the file, which is synced and then renamed. The libraries
// for this give drafts random names, so that what a killed process leaves stays for ever.
package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

const (
	draftPrefix = ".amber-"
	maxLinks    = 40   // as on Linux
	maxWriters  = 1000 // of one file at once
)

// Write gives path the content that fill writes. If fill fails or ctx ends first, path is left as it was.
// Links are followed. A device, a pipe or an open descriptor such as /dev/stdout is written directly.
func Write(ctx context.Context, path string, fill func(io.Writer) error) error {
	err := write(ctx, path, fill)
	if e, ok := err.(*fs.PathError); ok && isDraft(e.Path) { //nolint:errorlint // fill's own errors are left alone
		e.Path = path
	}
	return err
}

func write(ctx context.Context, path string, fill func(io.Writer) error) error {
	path, stream, err := resolve(path)
	if err != nil {
		return err
	}
	if stream != nil {
		return errors.Join(fill(stream), stream.Close())
	}
	old, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return replace(ctx, path, nil, fill)
	}
	if err != nil {
		return err
	}
	// Renaming needs no permission on the old file, so ask for it by opening that.
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if !old.Mode().IsRegular() {
		return errors.Join(fill(f), f.Close())
	}
	f.Close()
	if old.Mode().Perm()&0o222 == 0 { // which the system lets root ignore
		return &fs.PathError{Op: "open", Path: path, Err: fs.ErrPermission}
	}
	return replace(ctx, path, old, fill)
}

// resolve follows links, even to a file that is yet to be made. It returns a stream if they lead to an open descriptor.
func resolve(path string) (target string, stream *os.File, err error) {
	for range maxLinks {
		dir, name := filepath.Split(path) // not cleaned: ".." after a link is the system's to resolve
		if stream, err := openDescriptor(dir, name); stream != nil || err != nil {
			return path, stream, err
		}
		link, err := os.Readlink(path)
		if err != nil {
			return path, nil, nil
		}
		if path = link; !filepath.IsAbs(link) {
			path = dir + link
		}
	}
	return "", nil, fmt.Errorf("%s: too many links", path)
}

// replace writes a draft and renames it to path. Old describes the file there, or is nil.
func replace(ctx context.Context, path string, old fs.FileInfo, fill func(io.Writer) error) error {
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = 0o600 // until it has the old file's owner and permissions
	}
	draft, err := createDraft(path, mode)
	if err != nil {
		return err
	}
	// The draft ends once, renamed or removed: after that its name may be another writer's.
	var end sync.Once
	discard := func() { end.Do(func() { remove(draft) }) }
	defer discard()
	// The process may exit soon after ctx ends, with fill still running.
	defer context.AfterFunc(ctx, discard)()

	err = fill(draft)
	if err == nil && old != nil {
		err = inherit(draft, old)
	}
	if err == nil {
		err = draft.Sync()
	}
	renamed := false
	if err == nil && ctx.Err() == nil {
		end.Do(func() {
			err = publish(draft, path)
			renamed = true
		})
	}
	if !renamed && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// createDraft takes the first of path's draft names that no living process holds.
func createDraft(path string, mode fs.FileMode) (*os.File, error) {
	dir, name := filepath.Split(path)
	for n := range maxWriters {
		draftPath := fmt.Sprintf("%s%s%08x-%d", dir, draftPrefix, crc32.ChecksumIEEE([]byte(name)), n)
		removeAbandoned(draftPath)
		draft, err := os.OpenFile(draftPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		switch {
		case errors.Is(err, fs.ErrExist):
		case err != nil:
			return nil, err
		case hold(draft):
			return draft, nil
		default:
			draft.Close()
		}
	}
	return nil, fmt.Errorf("%s: %d others are writing it", path, maxWriters)
}

func isDraft(path string) bool { return strings.HasPrefix(filepath.Base(path), draftPrefix) }

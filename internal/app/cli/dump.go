package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

const (
	dumpIndex = "index.tsv"
	// maxDumped keeps a long loop from filling the disk with small files.
	maxDumped = 100_000
)

var dumpName = regexp.MustCompile(`^\d{6}_\w+\.npy$`)

// dump writes each value to a folder, and then a line about it in the index there.
type dump struct {
	dir string

	mu    sync.Mutex
	index *os.File
	count int
}

// open clears away an earlier dump, and nothing else.
func (d *dump) open() error {
	if err := os.MkdirAll(d.dir, 0o777); err != nil {
		return err
	}
	indexPath := filepath.Join(d.dir, dumpIndex)
	index, err := os.ReadFile(indexPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	hasIndex := err == nil
	if first, _, _ := bytes.Cut(index, []byte("\t")); len(index) > 0 && !dumpName.Match(first) {
		return fmt.Errorf("%s is not the index of a dump: name another folder", indexPath)
	}
	entries, err := os.ReadDir(d.dir)
	if err != nil {
		return err
	}
	var stale []string
	for _, entry := range entries {
		path := filepath.Join(d.dir, entry.Name())
		if !dumpName.MatchString(entry.Name()) {
			continue
		}
		if !hasIndex {
			return fmt.Errorf("%s is named as a dumped value, but there is no %s beside it: name another folder", path, dumpIndex)
		}
		if err := CheckOutput(path); err != nil {
			return err
		}
		stale = append(stale, path)
	}
	for _, path := range stale {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	d.index, err = os.Create(indexPath)
	return err
}

func (d *dump) add(in *ir.Instr, value *tensor.Tensor) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.count++; d.count > maxDumped {
		if d.count == maxDumped+1 {
			Warnf("--dump stops at %d values", maxDumped)
		}
		return nil
	}
	// The index vouches that a file is whole. Syncing each, as Write does, would take minutes.
	name := fmt.Sprintf("%06d_%s.npy", d.count-1, in.Op)
	f, err := os.Create(filepath.Join(d.dir, name))
	if err != nil {
		return err
	}
	if err := errors.Join(tensor.Encode(f, tensor.NPY, tensor.Member{Tensor: value}), f.Close()); err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	_, err = fmt.Fprintf(d.index, "%s\t%s\t%s\n", name, ir.TensorOf(value.DType(), value.Shape()...), Escape(in.Place()))
	return err
}

func (d *dump) close() error {
	if d.index == nil {
		return nil
	}
	return d.index.Close()
}

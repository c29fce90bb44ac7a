// Package mapped gives the content of a file without copying it, where the system allows.
package mapped

import (
	"fmt"
	"io"
	"os"
	"sync"
)

// File is the content of a file. Data is read-only, and valid until Close.
type File struct {
	Data  []byte
	unmap func() error
}

// mappings holds the Data of each open File that is a mapping.
var mappings sync.Map

// Open maps a regular file, and reads any other, such as a pipe.
func Open(path string) (*File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.Mode().IsRegular() && info.Size() > 0 {
		file, err := mapFile(f)
		if err == nil && file.unmap != nil {
			mappings.Store(file, file.Data)
		}
		return file, err
	}
	return Read(f)
}

// maxStream bounds what is read into memory, as a pipe or a device may never end.
const maxStream = 1 << 30

// Read returns the content of an open file, such as standard input.
func Read(f *os.File) (*File, error) {
	data, err := io.ReadAll(io.LimitReader(f, maxStream+1))
	if len(data) > maxStream {
		return nil, fmt.Errorf("%s: a stream is limited to %d GiB: name a regular file instead", f.Name(), maxStream>>30)
	}
	return &File{Data: data}, err
}

// Close releases the content. Closing again does nothing.
func (f *File) Close() error {
	mappings.Delete(f)
	unmap := f.unmap
	*f = File{}
	if unmap == nil {
		return nil
	}
	return unmap()
}

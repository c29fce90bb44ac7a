//go:build !wasm

package mapped

import (
	"io/fs"
	"os"

	"github.com/edsrzf/mmap-go"
)

func mapFile(f *os.File) (*File, error) {
	mapping, err := mmap.Map(f, mmap.RDONLY, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "map", Path: f.Name(), Err: err}
	}
	return &File{mapping, mapping.Unmap}, nil
}

package campaign

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/amber/amber/fuzz/internal/mutate"
)

// A reader returns the content of a file, which is read only if it is wanted.
type reader func() ([]byte, error)

// walk visits every file under the folders.
func walk(folders []string, visit func(path string, read reader)) error {
	for _, folder := range folders {
		// The separator makes a link to a folder count as the folder.
		err := filepath.WalkDir(folder+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				visit(path, func() ([]byte, error) { return os.ReadFile(path) })
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// A corpus finds the sources and tensor files among files, and says which it leaves out.
type corpus struct {
	maxFile int64
	add     func(seed []byte)
	warn    func(string)
}

var splitMarker = regexp.MustCompile(`(?m)^// -----.*$`)

func (c corpus) read(name string, read reader) {
	var use func(data []byte)
	switch filepath.Ext(name) {
	case ".mlirbc", ".jaxexport", ".pt2", ".onnx", ".amber", ".npy", ".npz", ".safetensors", ".msgpack":
		use = func(data []byte) { c.take(name, data) }
	case ".mlir":
		use = func(data []byte) {
			for _, module := range splitMarker.Split(string(data), -1) {
				c.take(name, []byte(module))
			}
		}
	case ".zip":
		use = func(data []byte) {
			for _, m := range mutate.Unzip(data) {
				c.read(name+"/"+m.Name, func() ([]byte, error) { return m.Content, nil })
			}
		}
	case ".gz":
		c.read(strings.TrimSuffix(name, ".gz"), gunzipped(read))
		return
	default:
		return
	}
	data, err := read()
	if err != nil {
		c.warn(fmt.Sprintf("%s is left out: %v", name, err))
		return
	}
	use(data)
}

func (c corpus) take(name string, seed []byte) {
	if int64(len(seed)) > c.maxFile {
		c.warn(fmt.Sprintf("%s is left out: it has %d bytes, and --max-file is %d", name, len(seed), c.maxFile))
		return
	}
	c.add(seed)
}

func gunzipped(read reader) reader {
	return func() ([]byte, error) {
		data, err := read()
		if err != nil {
			return nil, err
		}
		content, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(content)
	}
}

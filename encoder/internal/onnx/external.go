package onnx

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"

	frame "github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/internal/base/filekind"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// external returns a blob over size bytes of a file beside the model. It checks now that they are there.
func (im *importer) external(entries map[string]string, dtype tensor.DType, size int) *ir.Blob {
	location, folder := entries["location"], im.options.Folder
	name := path.Clean(strings.ReplaceAll(location, `\`, "/"))
	im.Need(fs.ValidPath(name) && name != "." && !strings.Contains(name, ":"),
		"external data must lie inside the model's folder, but the location is %s", quoted(location))
	im.Need(folder != nil, "the weights are in the file %s, but the model was not read from a folder", quoted(name))
	offset := im.externalNumber(entries, "offset", 0)
	if length := im.externalNumber(entries, "length", int64(size)); length != int64(size) {
		im.Failf("expected %d bytes of external data, found a length of %d", size, length)
	}

	info, err := fs.Stat(folder, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		im.Failf("the weights file %s is missing; it must be beside the model", quoted(name))
	case err != nil:
		im.Failf("cannot read the weights file %s: %s", quoted(name), frame.Printable(err.Error()))
	case !info.Mode().IsRegular():
		im.Failf("the weights file %s is not a regular file", quoted(name))
	}
	read := im.weightsFile(name, info.Size())
	im.Need(offset <= info.Size()-int64(size),
		"the weights file %s is cut short: it has %d bytes, and this tensor takes %d from offset %d",
		quoted(name), info.Size(), size, offset)
	return read(dtype, offset, size)
}

// A weightsFile gives a blob for a part of itself.
type weightsFile func(dtype tensor.DType, offset int64, size int) *ir.Blob

// A mapper is a folder that can give a file's content without a copy, for as long as the module may need it.
type mapper interface {
	Map(name string) ([]byte, error)
}

// weightsFile maps a file if the folder can, and otherwise has each tensor read when it is needed.
// It names what a failed download leaves in the file's place.
func (im *importer) weightsFile(name string, length int64) weightsFile {
	if known := im.weightsFiles[name]; known != nil {
		return known
	}
	const enough = 512
	folder := im.options.Folder
	head, err := readPart(folder, name, 0, int(min(length, enough)))
	im.Need(err == nil, "%v", err)
	kind := filekind.Of(head)
	im.Need(kind != filekind.LFSPointer && kind != filekind.HTML, "the weights file %s is %s", quoted(name), kind)

	im.weightsFiles[name] = func(_ tensor.DType, offset int64, size int) *ir.Blob {
		return ir.LazyBlob(size, func() ([]byte, error) { return readPart(folder, name, offset, size) })
	}
	if folder, canMap := folder.(mapper); canMap {
		content, err := folder.Map(name)
		im.Need(err == nil, "cannot read the weights file %s: %v", quoted(name), err)
		im.weightsFiles[name] = func(dtype tensor.DType, offset int64, size int) *ir.Blob {
			im.Need(offset <= int64(len(content)-size), "the weights file %s has changed", quoted(name))
			return ir.SourceBlob(dtype, content[offset:][:size])
		}
	}
	return im.weightsFiles[name]
}

func (im *importer) externalNumber(entries map[string]string, key string, fallback int64) int64 {
	text, given := entries[key]
	if !given {
		return fallback
	}
	n, err := strconv.ParseInt(text, 10, 64)
	im.Need(err == nil && n >= 0, "expected the %s of external data to be a count of bytes, found %s", key, quoted(text))
	return n
}

func readPart(folder fs.FS, name string, offset int64, size int) (data []byte, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot read the weights file %s: %w", quoted(name), err)
		}
	}()
	file, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if seeker, ok := file.(io.Seeker); ok {
		_, err = seeker.Seek(offset, io.SeekStart)
	} else {
		_, err = io.CopyN(io.Discard, file, offset) // as in a zip archive
	}
	if err != nil {
		return nil, err
	}
	data = raw.AllocDirty(size)
	_, err = io.ReadFull(file, data)
	return data, err
}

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
)

// external returns a blob that reads size bytes from a file beside the model. It checks now that they are there.
func (im *importer) external(entries map[string]string, size int) *ir.Blob {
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
	im.refusePlaceholder(name, info.Size())
	im.Need(offset <= info.Size()-int64(size), "the weights file %s is cut short: it has %d bytes, and this tensor takes %d from offset %d",
		quoted(name), info.Size(), size, offset)
	return ir.LazyBlob(size, func() ([]byte, error) { return readPart(folder, name, offset, size) })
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

// refusePlaceholder names what a failed download leaves in place of a weights file.
func (im *importer) refusePlaceholder(name string, size int64) {
	const enough = 512
	if im.checkedFiles[name] {
		return
	}
	im.checkedFiles[name] = true
	head, err := readPart(im.options.Folder, name, 0, int(min(size, enough)))
	if err != nil {
		im.Failf("%v", err)
	}
	if kind := filekind.Of(head); kind == filekind.LFSPointer || kind == filekind.HTML {
		im.Failf("the weights file %s is %s", quoted(name), kind)
	}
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

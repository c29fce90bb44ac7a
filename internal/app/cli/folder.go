package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Folder returns the files beside a source. Those that are opened are protected as by Read.
//
// A symbolic link in it may lead only within it, or beside the
// file that the source itself links to: Hugging Face's cache keeps a model's files so, as links into one folder of blobs.
func Folder(source string) fs.FS { return folderOf(source) }

type folderOf string

var errOutside = errors.New("it is a link to somewhere outside the model's folder")

func (source folderOf) Open(name string) (fs.File, error) {
	path, err := source.resolve(name)
	if err != nil {
		return nil, err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, _ := f.Stat()
	protect(filepath.Join(filepath.Dir(string(source)), name), info)
	return f, nil
}

// Map is Read for a file in the folder. The ONNX importer uses it to copy no weight.
func (source folderOf) Map(name string) ([]byte, error) {
	path, err := source.resolve(name)
	if err != nil {
		return nil, err
	}
	return Read(path)
}

// Stat does not open the file, which would wait forever on a named pipe.
func (source folderOf) Stat(name string) (fs.FileInfo, error) {
	path, err := source.resolve(name)
	if err != nil {
		return nil, err
	}
	return os.Stat(path)
}

func (source folderOf) resolve(name string) (string, error) {
	local, err := filepath.Localize(name)
	if err != nil {
		return "", err
	}
	folder, err := realPath(filepath.Dir(string(source)))
	if err != nil {
		return "", err
	}
	path, err := realPath(filepath.Join(folder, local))
	if err != nil {
		return "", err
	}
	if relative, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(relative) {
		return path, nil
	}
	if target, err := realPath(string(source)); err == nil && filepath.Dir(target) == filepath.Dir(path) {
		return path, nil
	}
	return "", errOutside
}

func realPath(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(resolved)
}

package models

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	artifactName = "model.bc"
	settingsName = "config.json"
)

// list returns the versions of each model, highest first. A folder without any is no model.
func list(dir string) (map[string][]int, error) {
	names, err := subfolders(dir)
	if err != nil {
		return nil, err
	}
	found := map[string][]int{}
	for _, name := range names {
		versions, err := subfolders(filepath.Join(dir, name))
		isForeign := errors.Is(err, fs.ErrPermission) // such as lost+found
		if err != nil && !isForeign && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, version := range versions {
			if number, valid := versionNumber(version); valid {
				found[name] = append(found[name], number)
			}
		}
		slices.Sort(found[name])
		slices.Reverse(found[name])
	}
	return found, nil
}

// misplaced returns the artifacts that lie near a version's place but not in it, as paths within dir.
func misplaced(dir string) (paths []string) {
	for _, pattern := range []string{"[^.]*.bc", "[^.]*/[^.]*.bc", "[^.]*/[^.]*/" + artifactName} {
		matches, _ := fs.Glob(os.DirFS(dir), pattern) // only a bad pattern is an error
		paths = append(paths, matches...)
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		parts := strings.Split(path, "/")
		if len(parts) < 3 {
			return false
		}
		_, isVersion := versionNumber(parts[1])
		return isVersion
	})
}

// subfolders follows links, and leaves out hidden folders, in which a model can be made ready.
func subfolders(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		info, err := os.Stat(filepath.Join(dir, name))
		if err == nil && info.IsDir() && !strings.HasPrefix(name, ".") && utf8.ValidString(name) {
			names = append(names, name)
		}
	}
	return names, err
}

func versionNumber(text string) (number int, valid bool) {
	number, err := strconv.Atoi(text)
	return number, err == nil && number >= 0 && strconv.Itoa(number) == text
}

// settings is a model's config.json, which is optional.
type settings struct {
	// Function is the one that is served. The default is main, or the only one.
	Function string `json:"function"`
	// MaxBatchSize, if more than 1, lets requests be joined into batches of that many rows.
	MaxBatchSize int `json:"max_batch_size"`
	// MaxVersions, if not 0, is how many of the highest versions are served.
	MaxVersions int `json:"max_versions"`

	// fault says why the file cannot be used. It is text so that settings can be compared.
	fault string
}

func readSettings(dir, model string) (s settings) {
	text, err := os.ReadFile(filepath.Join(dir, model, settingsName))
	if errors.Is(err, fs.ErrNotExist) {
		return s
	}
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff"))))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&s)
	}
	if err == nil && min(s.MaxBatchSize, s.MaxVersions) < 0 {
		err = errors.New("a count is negative")
	}
	if err != nil {
		return settings{fault: fmt.Sprintf("%s: %v", settingsName, err)}
	}
	return s
}

// source is what a version is loaded from.
type source struct {
	path     string
	info     fs.FileInfo // nil if there is no file
	settings settings
}

func sourceOf(dir, model string, version int, s settings) source {
	path := filepath.Join(dir, model, strconv.Itoa(version), artifactName)
	info, _ := os.Stat(path) // loading will say what is wrong
	s.MaxVersions = 0        // no reason to load again
	return source{path, info, s}
}

func (s source) same(other source) bool {
	if s.settings != other.settings || s.info == nil || other.info == nil {
		return s.settings == other.settings && s.info == other.info
	}
	return os.SameFile(s.info, other.info) && s.info.Size() == other.info.Size() && s.info.ModTime().Equal(other.info.ModTime())
}

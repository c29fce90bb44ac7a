// Package pt2 reads the archives that torch.export.save writes: a zip holding the
// graph as JSON and each weight's storage as raw bytes.
//
// The archive is untrusted. Nothing is unpickled, sizes are checked against the
// limits below before anything is allocated, and every weight that Read returns
// lies inside its storage. What the graph means is left to the importer.
package pt2

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/amber/amber/internal/base/unzip"
)

const (
	// PyTorch stores members uncompressed, but an archive may have been zipped
	// again. Weights shrink by a few percent then, and the graph about 50 times.
	maxExpansion = 100
	minBudget    = 64 << 20

	// A 70-billion-parameter transformer's graph has under a million values and nests 12 deep.
	maxJSONValues = 1 << 23
	maxJSONDepth  = 256

	schemaMajor = 8

	exportAgain = "export it again with PyTorch 2.9 or later"
)

// Archive is an exported program with its weights. A file holds one or more.
type Archive struct {
	// Name is "model" if torch.export.save wrote the file. package_pt2 takes the names from its caller.
	Name    string
	Program Program
	// Weights holds parameters, buffers and tensor constants by their names in the module.
	Weights map[string]*Weight
}

// Read parses a file, and returns its programs in order of name. Their storages may alias data.
func Read(data []byte) ([]*Archive, error) {
	r, err := newReader(data)
	if err != nil {
		return nil, err
	}
	if err := r.checkFormat(); err != nil {
		return nil, err
	}
	var archives []*Archive
	for _, name := range r.modelNames() {
		a, err := r.readArchive(name)
		if err != nil {
			return nil, err
		}
		archives = append(archives, a)
	}
	if len(archives) == 0 {
		return nil, errors.New("expected an exported program under models/, found none: " + howToExport)
	}
	return archives, nil
}

func (r *reader) readArchive(name string) (*Archive, error) {
	a := &Archive{Name: name, Weights: map[string]*Weight{}}
	if err := r.readProgram(name, &a.Program); err != nil {
		return nil, err
	}
	for _, kind := range []string{"weights", "constants"} {
		if err := r.readWeights(name, kind, a.Weights); err != nil {
			return nil, err
		}
	}
	return a, nil
}

type reader struct {
	archive  *unzip.Archive
	members  map[string]*zip.File // by name below the top folder
	storages map[string]*Storage
}

func newReader(data []byte) (*reader, error) {
	z, err := unzip.Open(data, max(minBudget, maxExpansion*uint64(len(data))))
	if err != nil {
		return nil, fmt.Errorf("expected a PyTorch archive, found a damaged or truncated zip file: %w", err)
	}
	r := &reader{archive: z, members: map[string]*zip.File{}, storages: map[string]*Storage{}}
	for _, f := range z.File {
		name := f.Name
		if _, below, ok := strings.Cut(name, "/"); ok {
			name = below
		}
		if name != "" && r.members[name] == nil {
			r.members[name] = f
		}
	}
	return r, nil
}

// checkFormat tells an exported program from the other zip files that PyTorch writes.
func (r *reader) checkFormat() error {
	switch {
	case r.members["serialized_exported_program.json"] != nil:
		return errors.New("this archive is from PyTorch 2.7 or earlier, which pickles the weights: " + exportAgain)
	case r.members["constants.pkl"] != nil:
		return errors.New("expected an exported program, found a TorchScript archive: " + howToExport)
	case r.members["data.pkl"] != nil:
		return errors.New("expected an exported program, found a checkpoint from torch.save: " + howToExport)
	case r.members["archive_format"] == nil:
		return errors.New("expected a PyTorch archive, found a zip file with no archive_format member")
	}
	for _, m := range [][2]string{{"archive_format", "pt2"}, {"archive_version", "0"}, {"byteorder", "little"}} {
		text, err := r.read(m[0])
		if err != nil {
			return err
		}
		if string(bytes.TrimSpace(text)) != m[1] {
			return fmt.Errorf("%s: expected %q, found %.40q", m[0], m[1], text)
		}
	}
	return nil
}

const howToExport = `save the model with torch.export.save(torch.export.export(model, args), "model.pt2")`

func (r *reader) modelNames() []string {
	var names []string
	for member := range r.members {
		if dir, file := path.Split(member); dir == "models/" && path.Ext(file) == ".json" {
			names = append(names, strings.TrimSuffix(file, ".json"))
		}
	}
	slices.Sort(names)
	return names
}

func (r *reader) readProgram(model string, p *Program) error {
	if r.members["data/weights/"+model+".pt"] != nil {
		return errors.New("this archive is from PyTorch 2.8, which pickles the weights: " + exportAgain)
	}
	member := "models/" + model + ".json"
	err := r.readJSON(member, p)
	// Another schema explains a failure to decode better than the failure does.
	if v := p.SchemaVersion; v.Major != schemaMajor && (err == nil || v.Major != 0) {
		return fmt.Errorf("%s: expected schema version %d.x, as PyTorch 2.9 to 2.14 write, found %d.%d",
			member, schemaMajor, v.Major, v.Minor)
	}
	return err
}

// read returns a member's bytes, in place if they are stored uncompressed.
func (r *reader) read(name string) ([]byte, error) {
	f := r.members[name]
	if f == nil {
		return nil, fmt.Errorf("the archive has no member %q", name)
	}
	return r.archive.Read(f)
}

func (r *reader) readJSON(name string, into any) error {
	text, err := r.read(name)
	if err != nil {
		return err
	}
	if err = checkJSONSize(text); err == nil {
		err = json.Unmarshal(text, into)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("member %q, offset %d: %w", name, syntax.Offset, err)
	}
	if err != nil {
		return fmt.Errorf("member %q: %w", name, err)
	}
	return nil
}

// checkJSONSize bounds what decoding text can allocate, and how often nested graphs are rescanned.
func checkJSONSize(text []byte) error {
	values, depth, quoted := 0, 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == ',':
			values++
		case c == '[' || c == '{':
			values++
			depth++
		case c == ']' || c == '}':
			depth--
		}
		if values > maxJSONValues || depth > maxJSONDepth {
			return fmt.Errorf("offset %d: past the limit of %d values, nested %d deep", i, maxJSONValues, maxJSONDepth)
		}
	}
	return nil
}

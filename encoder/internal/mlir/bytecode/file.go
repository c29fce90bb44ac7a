// Package bytecode reads MLIR bytecode, versions 0 to 6, into the op tree of
// package mlir.
//
// A file is a header and a few sections: tables of strings, op names,
// attributes, types and properties, and the ops, which refer to the tables by
// index. Each dialect encodes its own attributes, types and properties; a
// Dialect describes one. Table entries are decoded on first use, and shared.
//
// Bytecode is untrusted. Counts are checked against the bytes present, nesting
// against mlir.MaxDepth, and, because entries refer to each other, the size of
// the program with every reference written out against MaxExpansion.
package bytecode

import (
	"bytes"
	"errors"
	"math/bits"
	"strings"

	"github.com/amber/amber/encoder/internal/mlir"
)

const magic = "ML\xefR"

// The versions of the encoding, by what each added.
const (
	versionDialectVersions = 1
	versionLazyRegions     = 2
	versionUseLists        = 3
	versionOptionalArgLocs = 4
	versionProperties      = 5
	versionSegmentSizes    = 6
	versionNewest          = 6
)

const (
	sectionStrings = iota
	sectionDialects
	sectionEntries
	sectionEntrySizes
	sectionOps
	sectionResources
	sectionResourceSizes
	sectionDialectVersion
	sectionProperties
)

var sectionNames = [...]string{
	"string section", "dialect section", "attribute and type section", "attribute and type offset section",
	"IR section", "resource section", "resource offset section", "dialect version section", "properties section",
}

// Dialect describes how a dialect encodes its parts. Attributes and types of a
// dialect that is not described keep only its name, and its ops must have no properties.
type Dialect struct {
	Name  string
	Attrs map[uint64]AttrReader // by the code that opens the entry
	Types map[uint64]TypeReader
	Ops   []Layout

	// Closed says that Ops lists every op, so that any other is an error.
	// Otherwise the others lose their properties.
	Closed bool
	// Partial says that attributes missing from Attrs do not matter, and keep only the dialect's name.
	Partial bool
}

// Layout gives the properties of some ops. An op that has gained properties over
// time has several layouts, of which a file uses the one of the right length.
type Layout struct {
	Ops string // names without the dialect, separated by spaces
	// Properties are listed likewise, in the stored (mostly alphabetical) order. "?" follows an
	// optional one, and a last "..." stands for the lengths of the op's lists of operands.
	Properties string
}

type (
	// AttrReader decodes an attribute.
	AttrReader func(*Reader) mlir.Attr
	// TypeReader decodes a type.
	TypeReader func(*Reader) mlir.Type
)

type opName struct {
	name       string
	layouts    [][]string
	registered bool // with its writer, which otherwise stored its properties as a dictionary
	dialect    *Dialect
}

type file struct {
	name       string
	data       []byte
	version    uint64
	strings    []string
	dialects   []*Dialect
	opNames    []*opName
	attrs      []*entry
	types      []*entry
	properties []Reader
	resources  []*resource
	depth      int // of entries being decoded
	budget     int // what is left of MaxExpansion
}

// Is reports whether data starts as MLIR bytecode does.
func Is(data []byte) bool { return bytes.HasPrefix(data, []byte(magic)) }

// Producer returns the name that the writer of data gave itself, if any.
func Producer(data []byte) (producer string) {
	defer catch(new(error))
	_, producer = (&file{data: data}).header()
	return producer
}

// Read decodes a file. The builtin and func dialects are always described.
// Constants in the result may alias data.
func Read(name string, data []byte, dialects ...*Dialect) (module *mlir.Op, err error) {
	defer catch(&err)
	f := &file{name: name, data: data, budget: expansionBudget(len(data))}
	r, _ := f.header()
	if f.version > versionNewest {
		r.Failf("expected MLIR bytecode of version 0 to %d, found version %d", versionNewest, f.version)
	}
	sections := r.sections()
	f.readStrings(sections[sectionStrings])
	f.readDialects(sections[sectionDialects], append([]*Dialect{builtin(), funcDialect}, dialects...))
	f.readEntries(sections[sectionEntrySizes], sections[sectionEntries])
	if s := sections[sectionProperties]; s != nil && s.left() > 0 {
		f.properties = List(s, func(s *Reader) Reader { return s.part("op's properties", s.Uint()) })
		s.finish()
	}
	if sizes, blobs := sections[sectionResourceSizes], sections[sectionResources]; sizes != nil && blobs != nil {
		f.readResources(sizes, blobs)
	}
	return readModule(sections[sectionOps]), nil
}

func catch(err *error) {
	if p := recover(); p != nil {
		cause, _ := p.(error)
		if !errors.As(cause, new(*mlir.Error)) {
			panic(p)
		}
		*err = cause
	}
}

func (f *file) header() (r *Reader, producer string) {
	r = &Reader{file: f, what: "file", end: len(f.data)}
	if !Is(f.data) {
		r.Failf("expected MLIR bytecode, which starts with %q", magic)
	}
	r.pos = len(magic)
	f.version = r.Uint()
	return r, r.cString()
}

func (r *Reader) sections() (sections [len(sectionNames)]*Reader) {
	for r.left() > 0 {
		id, s := r.section()
		if sections[id] != nil {
			s.Failf("expected one %s, found two", s.what)
		}
		sections[id] = s
	}
	for id, s := range sections[:sectionOps+1] {
		if s == nil {
			r.Failf("expected the %s, found the end of the file", sectionNames[id])
		}
	}
	return sections
}

func (r *Reader) section() (int, *Reader) {
	const aligned = 0x80
	tag := r.Byte()
	id := int(tag &^ aligned)
	if id >= len(sectionNames) {
		r.Failf("expected a section number below %d, found %d", len(sectionNames), id)
	}
	size := r.Uint()
	if tag&aligned != 0 {
		r.align(r.Uint())
	}
	s := r.part(sectionNames[id], size)
	return id, &s
}

func (r *Reader) nestedSection(want int) *Reader {
	id, s := r.section()
	if id != want {
		s.Failf("expected a nested %s, found a %s", sectionNames[want], s.what)
	}
	return s
}

func (r *Reader) align(to uint64) {
	if bits.OnesCount64(to) != 1 {
		r.Failf("expected an alignment that is a power of two, found %d", to)
	}
	r.bytes(-uint64(r.pos) & (to - 1))
}

// readStrings reads the lengths, last first, and then the strings.
func (f *file) readStrings(r *Reader) {
	sizes := List(r, (*Reader).Uint)
	f.strings = make([]string, len(sizes))
	for i := range sizes {
		s := r.bytes(sizes[len(sizes)-1-i])
		f.strings[i] = string(bytes.TrimSuffix(s, []byte{0}))
	}
	r.finish()
}

// maxName bounds the names of dialects and ops, which are joined into new strings.
const maxName = 256

// name reads a reference to a name, with a flag from the given version on.
func (r *Reader) name(flaggedSince uint64) (name string, flag bool) {
	i := r.Uint()
	if r.file.version >= flaggedSince {
		i, flag = i>>1, i&1 != 0
	}
	if name = pick(r, "string", r.file.strings, i); len(name) > maxName {
		r.Failf("expected a name of at most %d bytes, found %d", maxName, len(name))
	}
	return name, flag
}

func (f *file) readDialects(r *Reader, described []*Dialect) {
	byName, layouts := map[string]*Dialect{}, map[string][][]string{}
	for _, d := range described {
		byName[d.Name] = d
		for _, layout := range d.Ops {
			properties := strings.Fields(layout.Properties)
			for op := range strings.FieldsSeq(layout.Ops) {
				layouts[d.Name+"."+op] = append(layouts[d.Name+"."+op], properties)
			}
		}
	}
	f.dialects = List(r, func(r *Reader) *Dialect {
		name, versioned := r.name(versionDialectVersions)
		if versioned {
			r.nestedSection(sectionDialectVersion)
		}
		if byName[name] == nil {
			byName[name] = &Dialect{Name: name}
		}
		return byName[name]
	})
	if f.version >= versionOptionalArgLocs {
		r.Uint() // the number of op names, which the groups repeat
	}
	f.groups(r, func(d *Dialect) {
		name, registered := r.name(versionProperties)
		op := &opName{name: d.Name + "." + name, registered: registered, dialect: d}
		op.layouts = layouts[op.name]
		f.opNames = append(f.opNames, op)
	})
}

// groups reads the rest of a table whose items are grouped by dialect.
func (f *file) groups(r *Reader, item func(*Dialect)) {
	for r.left() > 0 {
		d := pick(r, "dialect", f.dialects, r.Uint())
		for range r.count(r.Uint()) {
			item(d)
		}
	}
}

// resource is a blob that dense_resource attributes refer to.
type resource struct {
	name string
	data Reader // empty if the printer elided it
	used bool
}

func (f *file) readResources(sizes, blobs *Reader) {
	next := func(r *Reader) *resource {
		name := r.Text()
		size := r.Uint()
		r.Byte() // the kind: constants are always blobs
		return &resource{name: name, data: blobs.part("resource", size)}
	}
	for range sizes.count(sizes.Uint()) { // groups that belong to no dialect
		sizes.Text()
		List(sizes, next)
	}
	f.groups(sizes, func(*Dialect) { f.resources = append(f.resources, next(sizes)) })
}

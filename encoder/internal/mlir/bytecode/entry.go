package bytecode

import (
	"math"
	"strings"

	"github.com/amber/amber/encoder/internal/mlir"
)

// MaxExpansion bounds the attribute and type nodes that a file's ops refer to,
// counted with repeats, per byte of the file. Real programs have about one.
const MaxExpansion = 64

func expansionBudget(fileSize int) int {
	return int(min(1<<20+int64(fileSize)*MaxExpansion, math.MaxInt32/4))
}

// extent measures an attribute or a type as if nothing in it were shared.
type extent struct{ size, height int }

// entry is a row of the attribute table or the type table.
type entry struct {
	dialect *Dialect
	encoded bool // by its dialect; otherwise stored as text
	data    Reader
	value   mlir.Attr // nil until decoded
}

func (f *file) readEntries(sizes, data *Reader) {
	attrs, types := sizes.count(sizes.Uint()), sizes.count(sizes.Uint())
	var all []*entry
	f.groups(sizes, func(d *Dialect) {
		size, encoded := sizes.flagged()
		all = append(all, &entry{dialect: d, encoded: encoded, data: data.part("attribute or type", size)})
	})
	if len(all)-attrs != types {
		sizes.Failf("expected %d attributes and %d types, found %d entries", attrs, types, len(all))
	}
	data.finish()
	f.attrs, f.types = all[:attrs], all[attrs:]
}

// Attr reads a reference to an attribute.
func (r *Reader) Attr() mlir.Attr { return r.attrAt(r.Uint()) }

// OptionalAttr reads a reference to an attribute, or to none.
func (r *Reader) OptionalAttr() mlir.Attr {
	if i, present := r.flagged(); present {
		return r.attrAt(i)
	}
	return nil
}

func (r *Reader) attrAt(i uint64) mlir.Attr {
	e := pick(r, "attribute", r.file.attrs, i)
	return r.resolve(e, func(r *Reader) mlir.Attr {
		switch {
		case !e.encoded:
			return &mlir.Struct{Name: textName(r.cString())}
		case e.dialect.Attrs == nil, e.dialect.Partial && e.dialect.Attrs[r.peek()] == nil:
			return &mlir.Struct{Name: e.dialect.Name}
		}
		return decoder(r, e.dialect.Name+" attribute", e.dialect.Attrs)(r)
	})
}

// Type reads a reference to a type.
func (r *Reader) Type() mlir.Type { return r.typeAt(r.Uint()) }

// Types reads a list of references to types.
func (r *Reader) Types() []mlir.Type { return List(r, (*Reader).Type) }

func (r *Reader) typeAt(i uint64) mlir.Type {
	e := pick(r, "type", r.file.types, i)
	t, _ := r.resolve(e, func(r *Reader) mlir.Attr {
		switch {
		case !e.encoded:
			return textType(r.cString())
		case e.dialect.Types == nil:
			return &mlir.DialectType{Name: e.dialect.Name}
		}
		return decoder(r, e.dialect.Name+" type", e.dialect.Types)(r)
	}).(mlir.Type)
	return t
}

func decoder[F any](r *Reader, what string, byCode map[uint64]F) F {
	code := r.Uint()
	decode, ok := byCode[code]
	if !ok {
		r.Failf("unknown %s with code %d", what, code)
	}
	return decode
}

// resolve decodes an entry if this is its first use, and adds its extent to r's.
// An entry that contains itself ends at the bound on depth.
func (r *Reader) resolve(e *entry, decode AttrReader) mlir.Attr {
	f := r.file
	if e.value == nil && f.depth < mlir.MaxDepth {
		f.depth++
		data := e.data
		e.value = decode(&data)
		e.data.extent = extent{data.extent.size + 1, data.extent.height + 1}
		f.depth--
	}
	if e.value == nil || e.data.extent.height > mlir.MaxDepth {
		r.Failf("attributes and types nest more than %d deep", mlir.MaxDepth)
	}
	r.extent = extent{r.extent.size + e.data.extent.size, max(r.extent.height, e.data.extent.height)}
	if r.extent.size > f.budget {
		r.Failf("shared attributes and types expand to more than %d nodes per byte of the file", MaxExpansion)
	}
	return e.value
}

// textName returns the name in "#dialect.name<...>" or "!dialect.name<...>".
func textName(text string) string {
	name, _, _ := strings.Cut(strings.TrimLeft(text, "#!"), "<")
	return name
}

// textType reads a type that its dialect has no encoding for, such as f8E5M2.
func textType(text string) mlir.Type {
	if strings.ContainsAny(text, "!<") {
		return &mlir.DialectType{Name: textName(text)}
	}
	return mlir.Scalar(text)
}

// As checks the kind of an attribute or a type.
func As[T mlir.Attr](r *Reader, what string, a mlir.Attr) T {
	t, ok := a.(T)
	if !ok {
		r.Failf("expected a reference to %s, found another kind of attribute or type", what)
	}
	return t
}

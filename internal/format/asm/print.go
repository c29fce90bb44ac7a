package asm

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// maxListed is the size of the largest constant that is printed as numbers.
const maxListed = 64

type printer struct {
	*bufio.Writer
	brief  bool
	labels map[any]string // of functions and variables
	values map[*ir.Value]int
	err    error
}

// Print writes the listing in full, so that Parse gives it back.
func Print(w io.Writer, listing Listing) error { return write(w, listing, false) }

// PrintBrief leaves out locations and large constants, and so reads none of those.
func PrintBrief(w io.Writer, listing Listing) error { return write(w, listing, true) }

// PrintPrepared writes, in brief, a function that the VM has made from one of a module's.
func PrintPrepared(w io.Writer, m *ir.Module, f *ir.Func) error {
	p := newPrinter(w, m, true)
	p.labels[f] = p.labels[m.Func(f.Name)]
	p.function(f)
	return cmp.Or(p.err, p.Flush())
}

// String returns the module as Print writes it.
func String(m *ir.Module) string {
	var s strings.Builder
	if err := Print(&s, Listing{Module: m}); err != nil {
		return s.String() + "; " + err.Error()
	}
	return s.String()
}

func newPrinter(w io.Writer, m *ir.Module, brief bool) *printer {
	p := &printer{Writer: bufio.NewWriter(w), brief: brief, labels: map[any]string{}, values: map[*ir.Value]int{}}
	assignLabels(p, m.Variables, func(v *ir.Variable) string { return v.Name })
	assignLabels(p, m.Funcs, func(f *ir.Func) string { return f.Name })
	return p
}

func write(w io.Writer, listing Listing, brief bool) error {
	m := listing.Module
	p := newPrinter(w, m, brief)
	p.header(listing)
	for _, v := range m.Variables {
		p.printf("var %s: %s", p.declared(v, v.Name), v.Type)
		if v.Initial != nil {
			p.printf(" = ")
			p.elements(v.Type.DType, v.Initial)
		}
		p.printf("\n")
	}
	for _, f := range m.Funcs {
		p.function(f)
	}
	for _, sample := range m.Samples {
		p.printf("\nsample %q %d ", sample.Func, sample.Seed)
		p.tensors(sample.Inputs)
		p.printf(" -> ")
		p.tensors(sample.Results)
		p.printf("\n")
	}
	for _, a := range m.Attachments {
		p.printf("\nattachment %q ", a.Name)
		p.elements(tensor.U8, a.Data)
		p.printf("\n")
	}
	for _, s := range m.Foreign {
		p.printf("\nsection %q %d %d %d ", s.ID[:], s.Flags, s.Codec, s.RawLen)
		p.elements(tensor.U8, ir.NewBlob(s.Stored))
		p.printf("\n")
	}
	if p.err != nil {
		return p.err
	}
	return p.Flush()
}

// printf leaves errors for Flush to report.
func (p *printer) printf(format string, args ...any) { fmt.Fprintf(p, format, args...) }

func (p *printer) header(listing Listing) {
	version, _ := ir.Oldest(listing.Module)
	p.printf("format %s", version)
	if listing.Compressed {
		p.printf(" compressed")
	}
	p.printf("\n")
	if listing.Producer != "" {
		p.printf("producer %q\n", listing.Producer)
	}
	if listing.Dialect != "" {
		p.printf("dialect %q\n", listing.Dialect)
	}
	for _, key := range slices.Sorted(maps.Keys(listing.Meta)) {
		p.printf("meta %q %q\n", key, listing.Meta[key])
	}
}

var plainName = regexp.MustCompile(`^[A-Za-z_][\w.$-]*$`)

// assignLabels labels each item with its name if that is plain and new, and otherwise with its number.
func assignLabels[T any](p *printer, items []T, nameOf func(T) string) {
	taken := map[string]bool{}
	for i, item := range items {
		label := nameOf(item)
		if taken[label] || !plainName.MatchString(label) {
			label = strconv.Itoa(i)
		}
		p.labels[item], taken[label] = "@"+label, true
	}
}

func (p *printer) declared(item any, name string) string {
	if label := p.labels[item]; label == "@"+name && plainName.MatchString(name) {
		return label
	}
	return p.labels[item] + quoted([]string{name}, 0)
}

// quoted returns name i after a space, or nothing if there is no such name.
func quoted(names []string, i int) string {
	if i >= len(names) || names[i] == "" {
		return ""
	}
	return " " + strconv.Quote(names[i])
}

// dims returns list i after a space, or nothing if there is no such list.
func dims(lists [][]ir.Dim, i int) string {
	if i >= len(lists) || len(lists[i]) == 0 {
		return ""
	}
	return " dims(" + joined(lists[i], func(_ int, d ir.Dim) string {
		if d.Min == 0 && d.Max == 0 {
			return strconv.Quote(d.Name)
		}
		return fmt.Sprintf("%q %d %d", d.Name, d.Min, d.Max)
	}) + ")"
}

// joined returns the text of each item, with commas between them.
func joined[T any](items []T, text func(i int, item T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(i, item)
	}
	return strings.Join(texts, ", ")
}

func plain[T any](_ int, item T) string { return fmt.Sprint(item) }

// value numbers values as they are first mentioned.
func (p *printer) value(_ int, v *ir.Value) string {
	if _, seen := p.values[v]; !seen {
		p.values[v] = len(p.values)
	}
	return "%" + strconv.Itoa(p.values[v])
}

func (p *printer) function(f *ir.Func) {
	clear(p.values)
	p.printf("\n")
	if f.Public {
		p.printf("public ")
	}
	donated := map[int]string{}
	for _, i := range f.Donated {
		donated[i] = " donated"
	}
	p.printf("func %s(%s) -> (%s)", p.declared(f, f.Name),
		joined(f.Body.Params, func(i int, v *ir.Value) string {
			return p.value(i, v) + quoted(f.ParamNames, i) + ": " + v.String() + dims(f.ParamDims, i) + donated[i]
		}),
		joined(f.Results, func(i int, t ir.Type) string { return t.String() + dims(f.ResultDims, i) + quoted(f.ResultNames, i) }))
	p.location(f.Loc)
	p.block(f.Body, "")
	p.printf("\n")
}

func (p *printer) block(r *ir.Region, indent string) {
	p.printf(" {\n")
	for _, in := range r.Body {
		p.instruction(in, indent+"  ")
	}
	p.printf("%s  %s\n%[1]s}", indent, strings.TrimSpace("return "+joined(r.Results, p.value)))
}

func (p *printer) instruction(in *ir.Instr, indent string) {
	p.printf("%s", indent)
	if len(in.Results) > 0 {
		p.printf("%s = ", joined(in.Results, p.value))
	}
	p.printf("%s", strings.TrimSpace(in.Op.String()+" "+joined(in.Args, p.value)))
	if c, ok := in.Attrs.(*ir.Constant); ok && in.Results[0].IsStatic() {
		p.printf(" ")
		p.elements(c.DType, c.Data)
	} else {
		p.attributes(in)
	}
	if len(in.Results) > 0 {
		p.printf(" : %s", joined(ir.Types(in.Results), plain))
	}
	p.weight(in.Weight)
	p.location(in.Loc)
	for _, r := range in.Regions {
		if len(r.Params) > 0 {
			p.printf(" (%s)", joined(r.Params, func(i int, v *ir.Value) string { return p.value(i, v) + ": " + v.String() }))
		}
		p.block(r, indent)
	}
	p.printf("\n")
}

func (p *printer) attributes(in *ir.Instr) {
	sizes := in.Sizes
	size := func(i, n int) string {
		if n != ir.Dynamic {
			return ir.SizeString(n)
		}
		v := sizes[0]
		sizes = sizes[1:]
		return p.value(i, v)
	}
	var dtype tensor.DType
	for _, f := range ir.Fields(in.Attrs) {
		switch f.Ptr.(type) {
		case *int, *ir.Extent, ir.Enum: // their zero says something
		default:
			if f.IsZero() {
				continue
			}
		}
		p.printf(" %s=", f.Name)
		switch ptr := f.Ptr.(type) {
		case *int:
			p.printf("%d", *ptr)
		case *bool:
			p.printf("%t", *ptr)
		case *string:
			p.printf("%q", *ptr)
		case *ir.Extent:
			p.printf("%s", size(0, int(*ptr)))
		case *[]int:
			p.printf("[%s]", joined(*ptr, plain))
		case *ir.Sizes:
			p.printf("[%s]", joined(*ptr, size))
		case *[]ir.Type:
			p.printf("[%s]", joined(*ptr, plain))
		case *tensor.DType:
			dtype = *ptr
			p.printf("%s", dtype)
		case **ir.Blob:
			p.elements(dtype, *ptr)
		case **ir.Func:
			p.printf("%s", p.labels[*ptr])
		case **ir.Variable:
			p.printf("%s", p.labels[*ptr])
		case ir.Enum:
			p.printf("%s", ptr.Names()[f.EnumValue().Uint()])
		}
	}
}

func (p *printer) weight(w *ir.Weight) {
	if w == nil {
		return
	}
	p.printf(" weight(%s)", joined(w.Names, func(_ int, name string) string { return strconv.Quote(name) }))
	if w.Folded {
		p.printf(" folded")
	}
}

func (p *printer) location(loc *ir.Loc) {
	if loc == nil || p.brief {
		return
	}
	p.printf(" loc(%q:%d:%d", loc.File, loc.Line, loc.Col)
	if loc.Op != "" || loc.Scope != "" {
		p.printf(", %q", loc.Op)
	}
	if loc.Scope != "" {
		p.printf(", %q", loc.Scope)
	}
	p.printf(")")
}

func (p *printer) tensors(tensors []*tensor.Tensor) {
	p.printf("(")
	for i, t := range tensors {
		if i > 0 {
			p.printf(", ")
		}
		p.printf("%s = ", ir.TensorOf(t.DType(), t.Shape()...))
		p.elements(t.DType(), ir.NewBlob(t.Bytes()))
	}
	p.printf(")")
}

// elements prints numbers if they are few and give back the same bits, and otherwise bytes.
func (p *printer) elements(dtype tensor.DType, blob *ir.Blob) {
	count := blob.Len() / max(dtype.Size(), 1)
	if p.brief && count > maxListed {
		p.printf("...")
		return
	}
	data, err := blob.Bytes()
	if err != nil {
		p.err = err
		return
	}
	if count <= maxListed {
		shape := []int{count}
		if count == 1 {
			shape = nil
		}
		t, _ := tensor.FromBytes(dtype, data, shape...) // the length fits by construction
		if back, err := tensor.Parse(t.String()); count == 0 || err == nil && bytes.Equal(back.Bytes(), data) {
			_, numbers, _ := strings.Cut(t.String(), "=")
			p.printf("%s", numbers)
			return
		}
	}
	p.printf("0x")
	_, _ = hex.NewEncoder(p).Write(data) // Flush reports errors
}

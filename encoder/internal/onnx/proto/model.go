// Package proto reads the protocol buffer that an .onnx file is. It keeps the
// fields that affect a result or a name, and copies no weight.
package proto

import (
	"encoding/binary"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/amber/amber/internal/format/ir"
)

// Model is a whole file.
type Model struct {
	Producer, ProducerVersion string
	Opsets                    Opsets
	Graph                     *Graph
	Functions                 []*Function
	Metadata                  map[string]string
}

// Opsets gives the version of each domain of operators. The default domain is "".
type Opsets map[string]int

// Graph is a model's computation, a branch or the body of a loop.
type Graph struct {
	Nodes           []*Node
	Initializers    []*Tensor
	Sparse          []*SparseTensor
	Inputs, Outputs []Port
}

// Function is an operator that the model defines by other operators.
type Function struct {
	Domain, Name, Overload string
	Inputs, Outputs        []string
	Defaults               []*Attribute
	Nodes                  []*Node
	Opsets                 Opsets
}

// Node is one use of an operator. An empty name stands for an input or output that is left out.
type Node struct {
	Domain, Op, Overload, Name string
	Inputs, Outputs            []string
	Attributes                 []*Attribute
}

// Attribute is a node's fixed argument. A single number or string is a list of one.
type Attribute struct {
	Name string
	// Reference names the attribute of the enclosing function that this one stands for.
	Reference string
	Ints      []int64
	Floats    []float64
	Strings   []string
	Tensor    *Tensor
	Sparse    *SparseTensor
	Graph     *Graph
}

// Port is an input or output of a graph.
type Port struct {
	Name string
	Type
}

// Type is what a file declares of a value. For an optional, it describes the content.
type Type struct {
	// Container is "sequence", "map" or "sparse tensor", or empty for a tensor.
	Container string
	Optional  bool
	Element   Element
	// Shape is nil if even the rank is unknown.
	Shape []Dim
}

// Dim is a declared size. Size is negative if it is not fixed, and Name may then say what it is.
type Dim struct {
	Size int64
	Name string
}

// Read decodes a file, which the model's tensors then share.
func Read(data []byte) (model *Model, err error) {
	defer ir.Catch(&err)
	return field{reader: &reader{file: data}, kind: protowire.BytesType, content: data}.model(), nil
}

func (f field) model() *Model {
	m := &Model{Opsets: Opsets{}, Metadata: map[string]string{}}
	for f := range f.fields() {
		switch f.number {
		case 2:
			m.Producer = f.text()
		case 3:
			m.ProducerVersion = f.text()
		case 7:
			m.Graph = f.graph()
		case 8:
			f.opset(m.Opsets)
		case 14:
			f.entry(m.Metadata)
		case 25:
			m.Functions = append(m.Functions, f.function())
		}
	}
	if m.Graph == nil || len(m.Opsets) == 0 {
		f.failf(f.content[len(f.content):],
			"the file ends without a graph and its opsets: it is cut short, or no ONNX model")
	}
	return m
}

func (f field) domain() string {
	if domain := f.text(); domain != "ai.onnx" {
		return domain
	}
	return ""
}

func (f field) opset(opsets Opsets) {
	domain, version := "", int64(0)
	for f := range f.fields() {
		switch f.number {
		case 1:
			domain = f.domain()
		case 2:
			version = f.int()
		}
	}
	opsets[domain] = max(opsets[domain], int(min(version, math.MaxInt32)))
}

func (f field) entry(entries map[string]string) {
	var key, value string
	for f := range f.fields() {
		switch f.number {
		case 1:
			key = f.text()
		case 2:
			value = f.text()
		}
	}
	entries[key] = value
}

func (f field) graph() *Graph {
	g := &Graph{}
	for f := range f.fields() {
		switch f.number {
		case 1:
			g.Nodes = append(g.Nodes, f.node())
		case 5:
			g.Initializers = append(g.Initializers, f.tensor())
		case 11:
			g.Inputs = append(g.Inputs, f.port())
		case 12:
			g.Outputs = append(g.Outputs, f.port())
		case 15:
			g.Sparse = append(g.Sparse, f.sparseTensor())
		}
	}
	return g
}

func (f field) function() *Function {
	fn := &Function{Opsets: Opsets{}}
	for f := range f.fields() {
		switch f.number {
		case 1:
			fn.Name = f.text()
		case 4:
			fn.Inputs = append(fn.Inputs, f.text())
		case 5:
			fn.Outputs = append(fn.Outputs, f.text())
		case 7:
			fn.Nodes = append(fn.Nodes, f.node())
		case 9:
			f.opset(fn.Opsets)
		case 10:
			fn.Domain = f.domain()
		case 11:
			fn.Defaults = append(fn.Defaults, f.attribute())
		case 13:
			fn.Overload = f.text()
		}
	}
	return fn
}

func (f field) node() *Node {
	n := &Node{}
	for f := range f.fields() {
		switch f.number {
		case 1:
			n.Inputs = append(n.Inputs, f.text())
		case 2:
			n.Outputs = append(n.Outputs, f.text())
		case 3:
			n.Name = f.text()
		case 4:
			n.Op = f.text()
		case 5:
			n.Attributes = append(n.Attributes, f.attribute())
		case 7:
			n.Domain = f.domain()
		case 8:
			n.Overload = f.text()
		}
	}
	return n
}

// The attribute types whose value a writer may leave out when it is zero.
const (
	floatAttribute  = 1
	intAttribute    = 2
	stringAttribute = 3
)

func (f field) attribute() *Attribute {
	a := &Attribute{}
	var kind int64
	var floats []byte
	for f := range f.fields() {
		switch f.number {
		case 1:
			a.Name = f.text()
		case 2, 7:
			floats = f.appendFixed(floats, protowire.Fixed32Type)
		case 3, 8:
			a.Ints = f.appendInts(a.Ints)
		case 4, 9:
			a.Strings = append(a.Strings, f.text())
		case 5:
			a.Tensor = f.tensor()
		case 6:
			a.Graph = f.graph()
		case 20:
			kind = f.int()
		case 21:
			a.Reference = f.text()
		case 22:
			a.Sparse = f.sparseTensor()
		}
	}
	for ; len(floats) >= 4; floats = floats[4:] {
		a.Floats = append(a.Floats, float64(math.Float32frombits(binary.LittleEndian.Uint32(floats))))
	}
	switch {
	case kind == floatAttribute && a.Floats == nil:
		a.Floats = []float64{0}
	case kind == intAttribute && a.Ints == nil:
		a.Ints = []int64{0}
	case kind == stringAttribute && a.Strings == nil:
		a.Strings = []string{""}
	}
	return a
}

func (f field) port() (p Port) {
	for f := range f.fields() {
		switch f.number {
		case 1:
			p.Name = f.text()
		case 2:
			f.valueType(&p.Type)
		}
	}
	return p
}

func (f field) valueType(t *Type) {
	for f := range f.fields() {
		switch f.number {
		case 1:
			f.tensorType(t)
		case 4:
			t.Container = "sequence"
		case 5:
			t.Container = "map"
		case 8:
			t.Container = "sparse tensor"
		case 9:
			t.Optional = true
			for content := range f.fields() {
				content.valueType(t)
			}
		}
	}
}

func (f field) tensorType(t *Type) {
	for f := range f.fields() {
		switch f.number {
		case 1:
			t.Element = Element(f.int())
		case 2:
			t.Shape = []Dim{}
			for dim := range f.fields() {
				t.Shape = append(t.Shape, dim.dim())
			}
		}
	}
}

func (f field) dim() Dim {
	d := Dim{Size: -1}
	for f := range f.fields() {
		switch f.number {
		case 1:
			d.Size = f.int()
		case 2:
			d.Name = f.text()
		}
	}
	return d
}

package onnx

import (
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	frame "github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/onnx/proto"
	"github.com/amber/amber/encoder/internal/onnx/symbolic"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

type (
	array = lower.Array
	term  = *symbolic.Term
)

// Options say what a model's file does not.
type Options struct {
	// Folder holds the model's external data. It may be nil.
	Folder fs.FS
	// Shapes replace the declared shapes of inputs. A negative size stays dynamic.
	Shapes map[string][]int
	// Sizes fix named dimensions.
	Sizes map[string]int
	// Constants take the place of inputs.
	Constants map[string]*tensor.Tensor
}

// Import translates a model, called name in messages. The module's constants may alias data.
func Import(name string, data []byte, options Options) (m *ir.Module, warnings []string, err error) {
	model, err := proto.Read(data)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	im := &importer{
		Frame:        frame.New(name, "onnx"),
		options:      options,
		model:        model,
		operators:    allOperators(),
		functions:    map[functionKey]*proto.Function{},
		sizeNames:    map[term]string{},
		sources:      map[*ir.Value]source{},
		producers:    map[*ir.Value]*call{},
		weightsFiles: map[string]weightsFile{},
	}
	im.sym = symbolic.NewTable(im.Builder)
	return im.Run(im.build)
}

type importer struct {
	*frame.Frame
	options   Options
	model     *proto.Model
	operators map[operatorKey]lowering
	functions map[functionKey]*proto.Function
	sym       *symbolic.Table
	// inputs are the parameters of the main function.
	inputs    []input
	sizeNames map[term]string
	sources   map[*ir.Value]source
	producers map[*ir.Value]*call
	// weightsFiles has those that have been opened.
	weightsFiles map[string]weightsFile
	// lowered counts nodes, each time that a function or a loop has them lowered again.
	lowered int
}

func (im *importer) build() {
	model := im.model
	for _, f := range model.Functions {
		im.functions[functionKey{f.Domain, f.Name, f.Overload}] = f
	}
	im.Refuse(im.unsupported())
	if version := model.Opsets[""]; version > newestOpset {
		im.Warnf("the model has opset %d; its operators are taken as in opset %d, the newest that Amber knows",
			version, newestOpset)
	}
	im.Module.Producer = strings.ToValidUTF8(strings.TrimSpace(model.Producer+" "+model.ProducerVersion), "?")
	im.Module.Meta = metadata(model)

	im.declareInputs()
	var types []ir.Type
	for _, in := range im.inputs {
		types = append(types, in.typ)
	}
	var outputs []output
	main := im.Func("main", types, func(params []*ir.Value) []*ir.Value {
		s := &scope{values: &frame.Scope[string, value]{}, opsets: model.Opsets}
		im.defineInitializers(s, model.Graph)
		im.defineInputs(s, params)
		im.lowerNodes(s, model.Graph.Nodes)
		outputs = im.outputs(s)
		return each(outputs, func(o output) *ir.Value { return o.Value })
	})
	main.Public = true
	im.describePorts(main, outputs)
	lower.Tidy(im.Module)
	im.dropUnusedLayers(main)
}

// metadata returns the entries that are text, such as a detector's class names or a voice's sample rate.
func metadata(model *proto.Model) map[string]string {
	entries := maps.Clone(model.Metadata)
	maps.DeleteFunc(entries, func(key, text string) bool {
		return key == "" || !utf8.ValidString(key) || !utf8.ValidString(text)
	})
	if len(entries) == 0 {
		return nil
	}
	return entries
}

// dropUnusedLayers removes the bodies of composites that were lowered and then not needed.
func (im *importer) dropUnusedLayers(main *ir.Func) {
	used := map[*ir.Func]bool{main: true}
	for _, f := range im.Module.Funcs { // a caller comes before its callees
		for in := range f.Body.All() {
			if callee := in.Callee(); callee != nil && used[f] {
				used[callee] = true
			}
		}
	}
	im.Module.Funcs = slices.DeleteFunc(im.Module.Funcs, func(f *ir.Func) bool { return !used[f] })
}

func each[T, U any](list []T, f func(T) U) []U {
	results := make([]U, len(list))
	for i, x := range list {
		results[i] = f(x)
	}
	return results
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// quoted makes a name from the model safe to show.
func quoted(name string) string { return `"` + frame.Printable(name) + `"` }

var (
	zero = ir.Static(0)
	one  = ir.Static(1)
	inf  = math.Inf(1)
)

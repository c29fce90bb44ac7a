package encoder

import (
	"bytes"
	"cmp"
	"maps"
	"runtime/debug"
	"slices"

	"github.com/amber/amber/encoder/internal/edit"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/entry"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// edited runs an edit, and returns its result once that is verified.
func edited(change func() *ir.Module) (module *format.Module, err error) {
	defer catch(&err)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	m := change()
	if err := ir.Verify(m); err != nil {
		return nil, err
	}
	return bridge.Seal(m), nil
}

// annotated is edited for a change to the fields of the module itself. Their slices and maps are still shared.
func annotated(module *format.Module, change func(m *ir.Module)) (*format.Module, error) {
	return edited(func() *ir.Module {
		m := *unseal(module)
		change(&m)
		return &m
	})
}

// Checkpoint is the tensors of one file, as [tensor.ReadFile] gives them.
type Checkpoint struct {
	// Name stands for the file in messages.
	Name    string
	Tensors []tensor.Member
}

// BindOptions say how [Bind] matches names.
type BindOptions struct {
	// Func is the function whose argument N a tensor called arr_N stands for. The default is main, or else the only one.
	Func string
	// AllowUnused makes a tensor that matches nothing a warning, if any other in its checkpoint matches.
	AllowUnused bool
}

// Bind returns the module with new values for the weights that the checkpoints name. The arguments that
// they name, in any public function, become weights. A quantized weight takes floats, which are rounded
// as the old ones were. The error lists every tensor whose name, shape or type does not fit.
//
// The result shares the tensors' memory. It has no samples, since their results would be out of date.
func Bind(m *format.Module, options BindOptions, checkpoints ...Checkpoint) (bound *format.Module, warnings []string, err error) {
	list := make([]edit.Checkpoint, len(checkpoints))
	for i, c := range checkpoints {
		list[i] = edit.Checkpoint{Name: cmp.Or(c.Name, "checkpoint"), Tensors: c.Tensors}
	}
	bound, err = edited(func() (result *ir.Module) {
		result, warnings = edit.Bind(unseal(m), options.Func, options.AllowUnused, list)
		return result
	})
	return bound, warnings, err
}

// Rename returns the module with new names for arguments and results of a public function.
// A key of names is a present name, or else a position such as "input0" or "output1".
// The empty function is main, or else the only one.
func Rename(m *format.Module, function string, names map[string]string) (*format.Module, error) {
	return edited(func() *ir.Module { return edit.Rename(unseal(m), function, names) })
}

// Part is a module for [Merge].
type Part struct {
	// Name, unless it is empty, becomes the name of the module's main or only function.
	// Any other public function f is then called Name.f.
	Name   string
	Module *format.Module
}

// Merge returns one module with the public functions of all the parts. Equal weights are stored once.
// Variables of one name and type become one, so that a session's calls of prefill and decode share a cache.
// A part whose variable then starts with another value gets a warning, and loses its samples.
// If parts give one name to different weights, their weights' names get the function's name as a prefix.
func Merge(parts ...Part) (merged *format.Module, warnings []string, err error) {
	merged, err = edited(func() (result *ir.Module) {
		list := make([]edit.Part, len(parts))
		for i, part := range parts {
			list[i] = edit.Part{Name: part.Name, Module: unseal(part.Module)}
		}
		result, warnings = edit.Merge(list)
		return result
	})
	return merged, warnings, err
}

// SetMeta returns the module with a key and its value in the metadata.
func SetMeta(m *format.Module, key, value string) (*format.Module, error) {
	return annotated(m, func(m *ir.Module) {
		meta := map[string]string{}
		maps.Copy(meta, m.Meta)
		meta[key] = value
		m.Meta = meta
	})
}

// Attach returns the module with a copy of a file, such as a tokenizer, in place of any with that name.
// A program reads it with vm.Program.Attachment. Attachments survive [Options.Strip].
func Attach(m *format.Module, name string, content []byte) (*format.Module, error) {
	return annotated(m, func(m *ir.Module) {
		if name == "" {
			failf("expected a name for the attachment")
		}
		m.Attachments = append(without(m.Attachments, name), ir.Attachment{Name: name, Data: ir.NewBlob(bytes.Clone(content))})
	})
}

// Detach returns the module without an attachment.
func Detach(m *format.Module, name string) (*format.Module, error) {
	return annotated(m, func(m *ir.Module) {
		rest := without(m.Attachments, name)
		if len(rest) == len(m.Attachments) {
			failf("the program has no attachment %q", name)
		}
		m.Attachments = rest
	})
}

func without(attachments []ir.Attachment, name string) []ir.Attachment {
	return slices.DeleteFunc(slices.Clone(attachments), func(a ir.Attachment) bool { return a.Name == name })
}

// Sample is the first call of a new session with that seed, and what it gave. It converts from a vm.Sample.
type Sample struct {
	Func            string
	Seed            uint64
	Inputs, Results []*tensor.Tensor
}

// AddSample returns the module with a recorded call, which `amber-run --self-test` repeats.
// The result shares the tensors' memory.
func AddSample(m *format.Module, sample Sample) (*format.Module, error) {
	return annotated(m, func(m *ir.Module) {
		f, err := entry.Find(m, sample.Func)
		if err != nil {
			failf("%v", err)
		}
		checkTensors("input", sample.Inputs, ir.Types(f.Body.Params))
		checkTensors("result", sample.Results, f.Results)
		recorded := ir.Sample{Func: f.Name, Seed: sample.Seed, Inputs: slices.Clone(sample.Inputs), Results: slices.Clone(sample.Results)}
		m.Samples = append(slices.Clip(m.Samples), recorded)
	})
}

func checkTensors(noun string, tensors []*tensor.Tensor, types []ir.Type) {
	if len(tensors) != len(types) || slices.Contains(tensors, nil) {
		failf("expected a tensor for each %s, of which there are %d", noun, len(types))
	}
	for i, t := range tensors {
		if found := ir.TensorOf(t.DType(), t.Shape()...); !found.Compatible(types[i]) {
			failf("%s %d: expected %s, found %s", noun, i, types[i], found)
		}
	}
}

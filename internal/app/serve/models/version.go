package models

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/amber/amber/internal/app/serve/protocol"
	"github.com/amber/amber/internal/app/serve/queue"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// Version is one loaded artifact.
type Version struct {
	Model, Name string
	// Metadata lacks the list of versions.
	Metadata protocol.ModelMetadata
	Program  *vm.Program
	Queue    *queue.Queue

	copyPath        string
	function        *vm.Func
	inputs, outputs map[string]int
	maxRows         int
}

// load returns a version that is verified, tested and warm.
func load(ctx context.Context, model, name string, from source, options Options, log *slog.Logger) (*Version, error) {
	switch {
	case from.settings.fault != "":
		return nil, errors.New(from.settings.fault)
	case from.info == nil || !from.info.Mode().IsRegular():
		return nil, fmt.Errorf("its folder has no file %s", artifactName)
	}
	v := &Version{Model: model, Name: name}
	err := v.open(from.path, options.VM)
	if err == nil {
		err = v.describe(from.settings.Function)
	}
	if err == nil {
		err = v.prove(ctx, from.settings.MaxBatchSize, log)
	}
	if err != nil {
		_ = v.close() // the first error is the one that matters
		if v.copyPath != "" {
			err = errors.New(strings.ReplaceAll(err.Error(), v.copyPath, artifactName))
		}
		return nil, err
	}
	queueOptions := options.Queue(model, name)
	queueOptions.MaxRows = v.maxRows
	v.Queue = queue.New(v.function.Call, queueOptions)
	return v, nil
}

// open loads a private copy of the file, so that nothing done to the original can disturb a version that is serving.
func (v *Version) open(path string, options []vm.Option) error {
	original, err := os.Open(path)
	if err != nil {
		return err
	}
	defer original.Close()
	private, err := os.CreateTemp("", "amber-serve-*.bc")
	if err != nil {
		return fmt.Errorf("a version needs a copy in the temporary folder: %w", err)
	}
	v.copyPath = private.Name()
	defer os.Remove(v.copyPath) // the program keeps it open; on Windows, close removes it
	_, err = io.Copy(private, original)
	if err := errors.Join(err, private.Close()); err != nil {
		return err
	}
	v.Program, err = vm.Open(v.copyPath, options...)
	return err
}

func (v *Version) close() (err error) {
	if v.Queue != nil {
		v.Queue.Close()
	}
	if v.Program != nil {
		err = v.Program.Close()
	}
	os.Remove(v.copyPath)
	return err
}

// describe checks the whole file, and fills in the metadata.
func (v *Version) describe(function string) error {
	digest, err := v.Program.Digest()
	if err != nil {
		return err
	}
	if v.function, err = v.Program.Func(function); err != nil {
		return fmt.Errorf("%w; name one as \"function\" in %s", err, settingsName)
	}
	m := protocol.ModelMetadata{Name: v.Model, Platform: "amber_bc", Properties: map[string]string{"digest": hex.EncodeToString(digest[:])}}
	for key, value := range v.Program.Info().Meta {
		m.Properties["meta."+strings.ToValidUTF8(key, "?")] = strings.ToValidUTF8(value, "?")
	}
	if m.Inputs, v.inputs, err = describePorts(v.function.Inputs()); err != nil {
		return err
	}
	m.Outputs, v.outputs, err = describePorts(v.function.Outputs())
	v.Metadata = m
	return err
}

func describePorts(ports []vm.Port) (described []protocol.TensorMetadata, positions map[string]int, err error) {
	if len(ports) > protocol.MaxTensors {
		return nil, nil, fmt.Errorf("it has %d inputs or outputs, and the limit is %d: bind its weights", len(ports), protocol.MaxTensors)
	}
	described, positions = []protocol.TensorMetadata{}, map[string]int{}
	for i, port := range ports {
		datatype := protocol.Datatype(port.DType)
		if datatype == "" {
			return nil, nil, fmt.Errorf("the protocol has no datatype for %s", port)
		}
		described = append(described, protocol.TensorMetadata{Name: port.Name, Datatype: datatype, Shape: append([]int{}, port.Shape...)})
		positions[port.Name] = i
	}
	return described, positions, nil
}

// Infer answers a request. One that does not fit the model is a [vm.ErrSignature].
func (v *Version) Infer(ctx context.Context, request *protocol.Request) (*protocol.Response, error) {
	inputs, err := v.inputsOf(request)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", vm.ErrSignature, err)
	}
	wanted, err := v.outputsOf(request)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", vm.ErrSignature, err)
	}
	outputs, err := v.Queue.Call(ctx, inputs)
	if err != nil {
		return nil, err
	}
	for i := range wanted {
		wanted[i].Value = outputs[v.outputs[wanted[i].Name]]
	}
	return &protocol.Response{Model: v.Model, Version: v.Name, ID: request.ID, Outputs: wanted}, nil
}

// inputsOf puts the request's inputs in order, having checked them, so that a wrong one never waits in the queue.
func (v *Version) inputsOf(request *protocol.Request) ([]*tensor.Tensor, error) {
	ports := v.Metadata.Inputs
	inputs := make([]*tensor.Tensor, len(ports))
	sizeFits := func(wanted, found int) bool { return wanted == found || wanted == vm.AnySize }
	for _, input := range request.Inputs {
		i, known := v.inputs[input.Name]
		datatype, shape := protocol.Datatype(input.Value.DType()), input.Value.Shape()
		switch {
		case !known:
			return nil, fmt.Errorf("there is no input %.80q: the model has %q", input.Name, namesOf(ports))
		case inputs[i] != nil:
			return nil, fmt.Errorf("input %q is given twice", input.Name)
		case datatype != ports[i].Datatype || !slices.EqualFunc(ports[i].Shape, shape, sizeFits):
			return nil, fmt.Errorf("input %q: expected %s of shape %v, found %s of shape %v", input.Name, ports[i].Datatype, ports[i].Shape, datatype, shape)
		}
		inputs[i] = input.Value
	}
	if missing := slices.Index(inputs, nil); missing >= 0 {
		return nil, fmt.Errorf("input %q is missing", ports[missing].Name)
	}
	return inputs, nil
}

func (v *Version) outputsOf(request *protocol.Request) (wanted []protocol.Tensor, err error) {
	ports := v.Metadata.Outputs
	if len(request.Outputs) == 0 {
		for _, port := range ports {
			wanted = append(wanted, protocol.Tensor{Name: port.Name, Binary: request.Binary})
		}
		return wanted, nil
	}
	seen := make([]bool, len(ports))
	for _, output := range request.Outputs {
		i, known := v.outputs[output.Name]
		switch {
		case !known:
			return nil, fmt.Errorf("there is no output %.80q: the model has %q", output.Name, namesOf(ports))
		case seen[i]:
			return nil, fmt.Errorf("output %q is asked for twice", output.Name)
		}
		seen[i] = true
	}
	return slices.Clone(request.Outputs), nil
}

func namesOf(ports []protocol.TensorMetadata) []string {
	names := make([]string, len(ports))
	for i, port := range ports {
		names[i] = port.Name
	}
	return names
}

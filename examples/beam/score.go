package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/fileio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

const (
	failuresName  = "failures.txt"
	failedCounter = "failed_files"
)

var failedFiles = beam.NewCounter("amber", failedCounter)

func init() {
	register.DoFn3x1[context.Context, fileio.ReadableFile, func(string), error](&scoreFn{})
	register.Emitter1[string]()
}

// Score writes the results for each file that matches a pattern. Those that the model refuses are listed, and stop nothing.
func Score(s beam.Scope, model, pattern, output string) {
	// Without the reshuffle, a runner gives every file to the worker that listed them.
	matches := beam.Reshuffle(s, fileio.MatchFiles(s, pattern, fileio.MatchEmptyDisallow()))
	files := fileio.ReadMatches(s, matches)
	failures := beam.ParDo(s, &scoreFn{Model: model, Pattern: pattern, Output: output}, files)
	textio.Write(s, output+"/"+failuresName, failures)
}

// scoreFn is sent to the workers with its exported fields.
type scoreFn struct {
	Model, Pattern, Output string

	function *vm.Func
}

// programs lets all the bundles in a worker share one copy of the weights.
var programs = struct {
	sync.Mutex
	byPath map[string]*vm.Program
}{byPath: map[string]*vm.Program{}}

func (f *scoreFn) Setup(ctx context.Context) (err error) {
	programs.Lock()
	defer programs.Unlock()
	program := programs.byPath[f.Model]
	if program == nil {
		if program, err = load(ctx, f.Model); err != nil {
			return fmt.Errorf("%s: %w", f.Model, err)
		}
		programs.byPath[f.Model] = program
	}
	f.function, err = program.Func("")
	return err
}

func load(ctx context.Context, path string) (*vm.Program, error) {
	fs, err := filesystem.New(ctx, path)
	if err != nil {
		return nil, err
	}
	defer fs.Close()
	artifact, err := filesystem.Read(ctx, fs, path)
	if err != nil {
		return nil, err
	}
	program, err := vm.Load(artifact)
	if err != nil {
		return nil, err
	}
	_, err = program.Digest() // so that damage fails the job, and not each file
	return program, err
}

// ProcessElement returns an error only for what a retry might put right.
func (f *scoreFn) ProcessElement(ctx context.Context, file fileio.ReadableFile, fail func(string)) error {
	data, err := file.Read(ctx)
	if err != nil {
		return err
	}
	results, err := f.score(ctx, data)
	switch {
	case ctx.Err() != nil || errors.Is(err, vm.ErrMemoryLimit):
		return err
	case err != nil:
		failedFiles.Inc(ctx, 1)
		fail(fmt.Sprintf("%q: %q", file.Metadata.Path, err.Error()))
		return nil
	}
	return write(ctx, f.resultPath(file.Metadata.Path), results)
}

// score returns an .npz file of the results, under their names.
func (f *scoreFn) score(ctx context.Context, data []byte) ([]byte, error) {
	members, err := tensor.Decode(data)
	if err != nil {
		return nil, err
	}
	inputs := map[string]*tensor.Tensor{}
	for _, m := range members {
		if ports := f.function.Inputs(); m.Name == "" && len(ports) == 1 {
			m.Name = ports[0].Name
		}
		inputs[m.Name] = m.Tensor
	}
	outputs, err := f.function.CallNamed(ctx, inputs)
	if err != nil {
		return nil, err
	}
	var results []tensor.Member
	for _, port := range f.function.Outputs() {
		results = append(results, tensor.Member{Name: port.Name, Tensor: outputs[port.Name]})
	}
	var file bytes.Buffer
	err = tensor.Encode(&file, tensor.NPZ, results...)
	return file.Bytes(), err
}

// resultPath keeps the folders that the pattern leaves open, so that two inputs never share a result.
func (f *scoreFn) resultPath(input string) string {
	fixed := f.Pattern
	if wildcard := strings.IndexAny(fixed, "*?["); wildcard >= 0 {
		fixed = fixed[:wildcard]
	}
	root, _ := path.Split(fixed)
	below := strings.TrimPrefix(path.Clean(input), path.Clean(root)+"/")
	return f.Output + "/" + below + ".results.npz"
}

// write makes the file appear whole. A bundle that runs twice writes the same bits, so either may win.
func write(ctx context.Context, path string, data []byte) error {
	fs, err := filesystem.New(ctx, path)
	if err != nil {
		return err
	}
	defer fs.Close()
	draft := path + "." + rand.Text()
	if err := filesystem.Write(ctx, fs, draft, data); err != nil {
		return err
	}
	return filesystem.Rename(ctx, fs, draft, path)
}

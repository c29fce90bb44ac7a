package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
)

// edits holds the flags that change a module between import and writing.
type edits struct {
	function                      string
	names, weights, meta, samples []string
}

func (e *edits) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&e.weights, "bind", nil, "turn the arguments that `FILE` names into constants; may be repeated")
	flags.StringSliceVar(&e.names, "name", nil, "name arguments and results, as `OLD=NEW`; OLD is a name, inputN or outputN")
	flags.StringArrayVar(&e.meta, "meta", nil, "record `KEY=VALUE` in the metadata; may be repeated")
	flags.StringArrayVar(&e.samples, "sample", nil, "embed the inputs in `FILE` with their results, for --self-test; may be repeated")
	flags.StringVar(&e.function, "func", "", "apply --name and --sample to the function `NAME` (default: main, or the only one)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		for _, pair := range slices.Concat(e.names, e.meta) {
			if strings.Index(pair, "=") <= 0 {
				return cli.Usagef("expected a key, = and a value, found %q", pair)
			}
		}
		return nil
	}
}

// apply changes a module that nothing else holds yet.
func (e *edits) apply(ctx context.Context, module *format.Module) (*format.Module, error) {
	m := bridge.IR(module)
	for _, pair := range e.meta {
		if m.Meta == nil {
			m.Meta = map[string]string{}
		}
		key, value, _ := strings.Cut(pair, "=")
		m.Meta[key] = value
	}
	if e.names == nil && e.weights == nil && e.samples == nil {
		return module, nil
	}
	entry, err := entryOf(m, e.function)
	if err != nil && (e.names != nil || e.samples != nil) {
		return nil, err
	}
	if e.names != nil {
		if err := rename(entry, e.names); err != nil {
			return nil, fmt.Errorf("--name: %w", err)
		}
	}
	if err := bindWeights(m, entry, e.weights); err != nil {
		return nil, fmt.Errorf("--bind: %w", err)
	}
	if err := ir.Verify(m); err != nil {
		return nil, err
	}
	if err := record(ctx, module, e.function, e.samples); err != nil {
		return nil, fmt.Errorf("--sample: %w", err)
	}
	return module, nil
}

func publicFuncs(m *ir.Module) []*ir.Func {
	return slices.DeleteFunc(slices.Clone(m.Funcs), func(f *ir.Func) bool { return !f.Public })
}

// entryOf returns the public function with that name. The empty name means main, or else the only one.
func entryOf(m *ir.Module, name string) (*ir.Func, error) {
	public := publicFuncs(m)
	if name == "" {
		if name = "main"; len(public) == 1 {
			return public[0], nil
		}
	}
	var names []string
	for _, f := range public {
		if names = append(names, f.Name); f.Name == name {
			return f, nil
		}
	}
	return nil, fmt.Errorf("no function %q: the program has %q", name, names)
}

func rename(f *ir.Func, pairs []string) error {
	params, results := make([]string, len(f.Body.Params)), make([]string, len(f.Results))
	copy(params, f.ParamNames)
	copy(results, f.ResultNames)
	slots := map[string]*string{}
	for _, side := range []struct {
		prefix string
		names  []string
	}{{"output", results}, {"input", params}} {
		for i, name := range side.names {
			slots[cmp.Or(name, "arr_"+strconv.Itoa(i))] = &side.names[i] // as inspect shows it
			slots[side.prefix+strconv.Itoa(i)] = &side.names[i]
		}
	}
	for _, pair := range pairs {
		old, name, _ := strings.Cut(pair, "=")
		if slots[old] == nil {
			return fmt.Errorf("%q has %s and %s, and none is %q",
				f.Name, cli.Count(len(params), "input"), cli.Count(len(results), "output"), old)
		}
		*slots[old] = name
	}
	for _, pair := range pairs {
		_, name, _ := strings.Cut(pair, "=")
		for _, names := range [][]string{params, results} {
			if i := slices.Index(names, name); name != "" && slices.Contains(names[i+1:], name) {
				return fmt.Errorf("two would be named %q", name)
			}
		}
	}
	f.ParamNames, f.ResultNames = params, results
	return nil
}

// record runs the function on each source of inputs, and adds the calls to the module's samples.
func record(ctx context.Context, module *format.Module, function string, sources []string) error {
	if len(sources) == 0 {
		return nil
	}
	artifact, err := encoder.Encode(module, encoder.Options{})
	if err != nil {
		return err
	}
	var machine cli.Machine
	program, err := machine.Load(artifact)
	if err != nil {
		return err
	}
	defer program.Close()
	f, err := program.Func(function)
	if err != nil {
		return err
	}
	m := bridge.IR(module)
	for _, source := range sources {
		sample := ir.Sample{Func: f.Name()}
		if sample.Inputs, err = cli.Bind("input", f.Inputs(), []string{source}); err != nil {
			return err
		}
		if sample.Results, _, err = machine.Replay(ctx, program, sample); err != nil {
			return err
		}
		m.Samples = append(m.Samples, sample)
	}
	return nil
}

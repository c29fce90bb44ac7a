package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/format/bridge"
)

// edits holds the flags that change a module between reading and writing.
type edits struct {
	function                  string
	names, checkpoints, meta  []string
	attached, detached, calls []string
	allowUnused               bool
	quantization
}

func (e *edits) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&e.names, "name", nil, "name arguments and results, as `OLD=NEW`; OLD is a name, inputN or outputN")
	flags.StringArrayVar(&e.checkpoints, "bind", nil,
		"give the tensors in `FILE` to the weights and arguments with their names; may be repeated")
	flags.BoolVar(&e.allowUnused, "allow-unused", false, "only warn of the tensors for --bind that match nothing")
	e.quantization.register(cmd)
	flags.StringArrayVar(&e.meta, "meta", nil, "record `KEY=VALUE` in the metadata; may be repeated")
	flags.StringArrayVar(&e.attached, "attach", nil, "put a file in the artifact, as `NAME=FILE`; may be repeated")
	flags.StringArrayVar(&e.detached, "detach", nil, "remove the attachment `NAME`; may be repeated")
	flags.StringArrayVar(&e.calls, "sample", nil, "embed the inputs in `FILE` with their results, for --self-test; may be repeated")
	flags.StringVar(&e.function, "func", "", "apply --name and --sample to the function `NAME` (default: main, or the only one)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		return cmp.Or(
			checkPairs("--name", "OLD=NEW", e.names),
			checkPairs("--meta", "KEY=VALUE", e.meta),
			checkPairs("--attach", "NAME=FILE", e.attached),
			e.validate(),
		)
	}
}

func checkPairs(flag, form string, pairs []string) error {
	for _, pair := range pairs {
		if strings.Index(pair, "=") <= 0 {
			return cli.Usagef("%s: expected %s, found %q", flag, form, pair)
		}
	}
	return nil
}

// apply makes the edits. Samples run on the machine, and what quantizing did goes to report.
func (e *edits) apply(ctx context.Context, module *format.Module, machine *cli.Machine, report io.Writer) (*format.Module, error) {
	recorded := bridge.IR(module).Samples
	steps := []struct {
		flag string
		edit func(*format.Module) (*format.Module, error)
	}{{"--name", e.rename}, {"--bind", e.bind}, {"--meta", e.setMeta}, {"--detach", e.detach}, {"--attach", e.attach}}
	var err error
	for _, step := range steps {
		if module, err = step.edit(module); err != nil {
			return nil, fmt.Errorf("%s: %w", step.flag, err)
		}
	}
	exact := module
	if module, err = e.quantize(module, report); err != nil {
		return nil, fmt.Errorf("--quantize: %w", err)
	}
	s := sampler{ctx, machine}
	var outdated []encoder.Sample
	if len(bridge.IR(module).Samples) == 0 {
		outdated = stillCallable(bridge.IR(module), recorded)
	}
	samples, err := s.record(module, outdated, e.function, e.calls)
	if err == nil && module != exact {
		err = s.printMovement(report, exact, samples)
	}
	for i := 0; err == nil && i < len(samples); i++ {
		module, err = encoder.AddSample(module, samples[i])
	}
	if err != nil {
		return nil, fmt.Errorf("--sample: %w", err)
	}
	return module, nil
}

func (e *edits) rename(module *format.Module) (*format.Module, error) {
	if e.names == nil {
		return module, nil
	}
	names := map[string]string{}
	for _, pair := range e.names {
		old, name, _ := strings.Cut(pair, "=")
		names[old] = name
	}
	return encoder.Rename(module, e.function, names)
}

func (e *edits) bind(module *format.Module) (*format.Module, error) {
	if e.checkpoints == nil {
		return module, nil
	}
	var checkpoints []encoder.Checkpoint
	for _, path := range e.checkpoints {
		tensors, err := cli.ReadTensors(path)
		if err != nil {
			return nil, err
		}
		checkpoints = append(checkpoints, encoder.Checkpoint{Name: cli.Name(path), Tensors: tensors})
	}
	return warned(encoder.Bind(module, encoder.BindOptions{Func: e.function, AllowUnused: e.allowUnused}, checkpoints...))
}

func (e *edits) setMeta(module *format.Module) (_ *format.Module, err error) {
	for _, pair := range e.meta {
		key, value, _ := strings.Cut(pair, "=")
		if module, err = encoder.SetMeta(module, key, value); err != nil {
			return nil, err
		}
	}
	return module, nil
}

func (e *edits) detach(module *format.Module) (_ *format.Module, err error) {
	for _, name := range e.detached {
		if module, err = encoder.Detach(module, name); err != nil {
			return nil, err
		}
	}
	return module, nil
}

func (e *edits) attach(module *format.Module) (*format.Module, error) {
	given := map[string]bool{}
	for _, pair := range e.attached {
		name, path, _ := strings.Cut(pair, "=")
		if given[name] {
			return nil, fmt.Errorf("two files would be named %q", name)
		}
		given[name] = true
		content, err := cli.Read(path)
		if err != nil {
			return nil, err
		}
		if module, err = encoder.Attach(module, name, content); err != nil {
			return nil, err
		}
	}
	return module, nil
}

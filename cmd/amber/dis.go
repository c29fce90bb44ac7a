package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/entry"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/vm"
)

func disCommand() *cobra.Command {
	var output, after string
	var brief, plan bool
	var planner planner
	cmd := &cobra.Command{
		Use:   "dis FILE",
		Short: "Print a program as assembly, or the plan for running it",
		Long: `Print a program as Amber assembly, from which amber asm makes the same bytes.
With --plan, print the steps that this machine would run, and what each fuses. With
--after, print the code as one of the passes that prepare it leaves it.`,
		Example: `  amber dis model.bc --brief
  amber dis model.bc -o model.amber
  amber dis model.bc --plan --input 32x8x8x1xf32=0
  amber dis model.bc --after layout`,
		Args: cli.OneFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			file, artifact, err := decodeFile(args[0], readArtifact)
			if err != nil {
				return err
			}
			m := bridge.IR(file.Module)
			return cli.Write(cmd.Context(), output, func(w io.Writer) error {
				switch listing := (asm.Listing{Module: m, Compressed: file.Compressed}); {
				case after != "":
					return planner.printAfter(cmd.Context(), w, m, artifact, after)
				case plan:
					return planner.print(cmd.Context(), w, m, artifact)
				case brief:
					return asm.PrintBrief(w, listing)
				default:
					return asm.Print(w, listing)
				}
			})
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVarP(&output, "output", "o", cli.Stream, "write to `FILE`")
	cmd.Flags().BoolVar(&brief, "brief", false, "leave out source locations and large constants")
	cmd.Flags().BoolVar(&plan, "plan", false, "print the planned steps")
	cmd.Flags().StringVar(&after, "after", "", "print the code after the `PASS` of that name")
	cmd.MarkFlagsMutuallyExclusive("plan", "after")
	planner.register(cmd)
	planner.Register(cmd)
	return cmd
}

// planner holds the flags that choose a function and the shapes to plan it for.
type planner struct {
	cli.Machine
	function string
	inputs   []string
	explain  settings.Explainer
}

func (p *planner) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&p.function, "func", "", "plan the function `NAME` (default: main, or the only one)")
	cmd.Flags().StringArrayVarP(&p.inputs, "input", "i", nil, "plan for the shapes of the file or literal `X`, as in run")
}

func (p *planner) load(artifact []byte, more ...vm.Option) (*vm.Program, error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	return p.Load(artifact, append(more, func(s *settings.Settings) { s.Explain = &p.explain })...)
}

// plan plans f for the given inputs, or with none for its declared shapes.
func (p *planner) plan(ctx context.Context, program *vm.Program, f *ir.Func, inputs []string) (*settings.Plan, error) {
	types := ir.Types(f.Body.Params)
	if inputs != nil {
		handle, err := program.Func(f.Name)
		if err != nil {
			return nil, err
		}
		tensors, err := cli.Bind("input", handle.Inputs(), inputs)
		if err != nil {
			return nil, err
		}
		for i, t := range tensors {
			found := ir.TensorOf(t.DType(), t.Shape()...)
			if !found.Compatible(types[i]) {
				return nil, fmt.Errorf("input %d: expected %s, found %s", i, types[i], found)
			}
			types[i] = found
		}
	}
	for i, t := range types {
		if !t.IsStatic() {
			return nil, fmt.Errorf("input %d is %s: give its shape with --input", i, t)
		}
	}
	ctx, cancel := p.Limit(ctx)
	defer cancel()
	return p.explain(ctx, f.Name, types)
}

func (p *planner) print(ctx context.Context, w io.Writer, m *ir.Module, artifact []byte) error {
	f, err := entry.Find(m, p.function)
	if err != nil {
		return err
	}
	program, err := p.load(artifact)
	if err != nil {
		return err
	}
	defer program.Close()
	plan, err := p.plan(ctx, program, f, p.inputs)
	if err != nil {
		return err
	}
	table := cli.NewTable(w)
	table.Row(fmt.Sprintf("%s: %s, %s of working memory, %s of results",
		f.Name, cli.Count(len(plan.Steps), "step"), cli.Bytes(plan.ArenaBytes), cli.Bytes(plan.ResultBytes)))
	for _, step := range plan.Steps {
		detail := step.Detail
		if place := step.Loc.String(); place != "" {
			detail += "  ; " + place
		}
		table.Row(step.Index, strings.Repeat("  ", step.Loops)+step.Name, detail)
	}
	if plan.Rest != nil {
		table.Row("the rest is planned when it runs, as sizes depend on values from here: " + plan.Rest.Place())
	}
	return table.Flush()
}

// printAfter prints a function as a pass leaves it, with what its symbolic sizes stand for.
func (p *planner) printAfter(ctx context.Context, w io.Writer, m *ir.Module, artifact []byte, wanted string) error {
	f, err := entry.Find(m, p.function)
	if err != nil {
		return err
	}
	var passes []string
	var listing bytes.Buffer
	onPass := func(pass string, code *ir.Region, notes []string) {
		if passes = append(passes, pass); pass != wanted {
			return
		}
		listing.Reset() // sizes that prove too complex make the passes run again
		for _, note := range notes {
			fmt.Fprintln(&listing, ";", note)
		}
		prepared := &ir.Func{Name: f.Name, Public: true, Body: code, Results: ir.Types(code.Results)}
		// Writing to memory fails only for damaged constants, which planning reports too.
		_ = asm.PrintPrepared(&listing, m, prepared)
	}
	program, err := p.load(artifact, func(s *settings.Settings) { s.OnPass = onPass })
	if err != nil {
		return err
	}
	defer program.Close()
	if _, err := p.plan(ctx, program, f, p.inputs); err != nil {
		return err
	}
	if !slices.Contains(passes, wanted) {
		return cli.Usagef("--after: expected one of %v, found %q", passes, wanted)
	}
	_, err = listing.WriteTo(w)
	return err
}

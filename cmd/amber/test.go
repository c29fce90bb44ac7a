package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/base/filekind"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/vm"
)

func testCommand() *cobra.Command {
	var t tester
	cmd := &cobra.Command{
		Use:   "test FILE...",
		Short: "Run programs that check themselves",
		Long: `Run programs that check themselves, with check.expect_eq and its kin or with
samples. Text is split into modules at each line "// -----". A module's main is
called, or else each of its functions that takes no arguments. Constants are not
folded, so the kernels run that any other input would get.`,
		Example: `  amber test add.mlir reduce.mlir
  amber test --isa portable tests/*.mlir`,
		Args: someFiles,
		RunE: func(cmd *cobra.Command, paths []string) error { return t.run(cmd.Context(), paths) },
	}
	t.Register(cmd)
	return cmd
}

type tester struct {
	cli.Machine
	passed, failed int
}

func (t *tester) run(ctx context.Context, paths []string) error {
	if err := t.Validate(); err != nil {
		return err
	}
	for _, path := range paths {
		name := cli.Name(path)
		data, err := cli.Read(path)
		if err != nil {
			t.report(name, err)
			continue
		}
		parts := splitModules(data)
		for _, part := range parts {
			label := name
			if len(parts) > 1 {
				label = fmt.Sprintf("%s:%d", name, part.line)
			}
			err := t.module(ctx, name, part.padded())
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			t.report(label, err)
		}
	}
	fmt.Printf("%d passed, %d failed\n", t.passed, t.failed)
	if t.failed > 0 {
		return fmt.Errorf("%s failed", cli.Count(t.failed, "module"))
	}
	return nil
}

func (t *tester) report(name string, err error) {
	if err != nil {
		t.failed++
		fmt.Println("FAIL", cli.Escape(name+": "+err.Error()))
		return
	}
	t.passed++
	fmt.Println("PASS", cli.Escape(name))
}

func (t *tester) module(ctx context.Context, name string, source []byte) error {
	artifact, err := toArtifact(name, source)
	if err != nil {
		return err
	}
	program, err := t.Load(artifact, func(s *settings.Settings) { s.KeepConstants = true })
	if err != nil {
		return err
	}
	defer program.Close()
	if len(program.Samples()) > 0 {
		_, err := t.SelfTest(ctx, program, cli.DefaultTolerance)
		return err
	}
	ctx, cancel := t.Limit(ctx)
	defer cancel()
	entries := testEntries(program)
	if len(entries) == 0 {
		return errors.New("expected main, or a function that takes no arguments, found neither")
	}
	for _, f := range entries {
		if _, err := f.Call(ctx); err != nil {
			return err
		}
	}
	return nil
}

func testEntries(program *vm.Program) (entries []*vm.Func) {
	if main, err := program.Func(""); err == nil {
		return []*vm.Func{main}
	}
	for _, f := range program.Funcs() {
		if len(f.Inputs()) == 0 {
			entries = append(entries, f)
		}
	}
	return entries
}

// part is a module's text, from its first line of code.
type part struct {
	line int
	text []byte
}

// padded returns the text on the lines that it has in its file, so that messages give true places.
func (p part) padded() []byte {
	if p.line == 1 {
		return p.text
	}
	return append(bytes.Repeat([]byte("\n"), p.line-1), p.text...)
}

// splitModules cuts MLIR text at its markers, and drops parts that hold only comments. Any other file is one part.
func splitModules(data []byte) (parts []part) {
	if filekind.Of(data) != filekind.Text {
		return []part{{1, data}}
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	number, offset, start := 0, 0, -1
	for line := range bytes.Lines(data) {
		number++
		switch code := bytes.TrimSpace(line); {
		case bytes.HasPrefix(code, []byte("//")) && bytes.HasSuffix(code, []byte("// -----")):
			start = -1
		case start < 0 && len(code) > 0 && !bytes.HasPrefix(code, []byte("//")):
			start, parts = offset, append(parts, part{line: number})
		}
		if offset += len(line); start >= 0 {
			parts[len(parts)-1].text = data[start:offset]
		}
	}
	if parts == nil {
		return []part{{1, data}}
	}
	return parts
}

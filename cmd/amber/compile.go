package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/amber/amber/decoder"
	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/base/filekind"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/weight"
)

func compileCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compile [NAME=]SOURCE... -o OUT.bc",
		Short: "Compile programs to an artifact",
		Long: `Compile a program to an artifact. The kind of source is told by its content:
StableHLO, MHLO or TOSA text, a StableHLO portable artifact, a serialized
jax.export.Exported, a torch.export archive (.pt2), or an ONNX model.

Several sources make one artifact, with a function called NAME for each. Equal
weights are stored once, and variables of one name and type are shared.`,
		Example: `  amber compile model.mlir -o model.bc
  amber compile model.pt2 -o model.bc --quantize int8 --attach tokenizer.json=tokenizer.json
  amber compile prefill=prefill.pt2 decode=decode.pt2 -o model.bc
  amber compile model.mlir -o model.bc --bind weights.safetensors \
      --name input0=images,output0=logits --meta commit=4f2a --sample inputs.npz`,
		Args: someFiles,
	}
	var out output
	var edits edits
	var fixed fixedFlags
	out.register(cmd, func(ctx context.Context, sources []string) (*format.Module, error) {
		module, err := compileAll(sources, fixed.Fixed)
		if err != nil {
			return nil, err
		}
		// A misspelled argument stays open for all to see, where a misspelled weight would keep its old value.
		edits.allowUnused = edits.allowUnused || !namesWeights(module)
		return edits.apply(ctx, module, &out.Machine, out.report())
	})
	edits.register(cmd)
	fixed.register(cmd)
	return cmd
}

func namesWeights(module *format.Module) bool {
	return slices.ContainsFunc(weight.List(bridge.IR(module)), func(w *weight.Weight) bool { return !w.Numbered })
}

// compileAll merges the sources, each of which may follow a name. Any but a lone one may be an artifact.
func compileAll(sources []string, fixed encoder.Fixed) (*format.Module, error) {
	parts := make([]encoder.Part, len(sources))
	for i, path := range sources {
		name, rest, hasEquals := strings.Cut(path, "=")
		if _, err := os.Stat(path); err != nil && hasEquals && name != "" && !strings.ContainsAny(name, `/\`) {
			parts[i].Name, path = name, rest
		}
		isLone := len(sources) == 1 && parts[i].Name == ""
		content, err := cli.Read(path)
		switch {
		case err != nil:
		case filekind.Of(content) != filekind.Artifact:
			parts[i].Module, err = compileSource(path, content, fixed)
		case isLone:
			err = fmt.Errorf("%s is already an artifact: use amber convert to rewrite it", cli.Name(path))
		default:
			if parts[i].Module, err = decoder.Decode(content); err != nil {
				err = fmt.Errorf("%s: %w", cli.Name(path), err)
			}
		}
		if err != nil || isLone {
			return parts[i].Module, err
		}
	}
	return warned(encoder.Merge(parts...))
}

func convertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert FILE.bc -o OUT.bc",
		Short: "Rewrite an artifact: replace its weights, quantize, compress or strip it",
		Long: `Rewrite an artifact, with any of the edits that compile makes. If its weights change,
its samples are recorded again. Without --compress, the result is not compressed.`,
		Example: `  amber convert model.bc -o next.bc --bind tuned.safetensors
  amber convert model.bc -o small.bc --quantize int8 --compress --strip
  amber convert model.bc -o old.bc --target 1.0`,
		Args: cli.OneFile,
	}
	var out output
	var edits edits
	out.register(cmd, func(ctx context.Context, paths []string) (*format.Module, error) {
		file, _, err := decodeFile(paths[0], cli.Read)
		if err != nil {
			return nil, err
		}
		cli.MayReplace(paths[0])
		return edits.apply(ctx, file.Module, &out.Machine, out.report())
	})
	edits.register(cmd)
	return cmd
}

func asmCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "asm FILE -o OUT.bc",
		Short:   "Assemble the text that dis prints",
		Example: `  amber dis model.bc | amber asm - -o same.bc`,
		Args:    cli.OneFile,
	}
	var out output
	out.register(cmd, func(_ context.Context, paths []string) (*format.Module, error) {
		path := paths[0]
		text, err := cli.Read(path)
		if err != nil {
			return nil, err
		}
		if kind := filekind.Of(text); kind != filekind.Assembly && kind != filekind.Text {
			return nil, fmt.Errorf("%s: expected Amber assembly, found %s", cli.Name(path), kind)
		}
		listing, err := asm.Parse(cli.Name(path), text)
		if !cmd.Flags().Changed("compress") {
			out.options.Compress = listing.Compressed
		}
		return bridge.Seal(listing.Module), err
	})
	return cmd
}

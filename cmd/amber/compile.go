package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/base/filekind"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
)

func compileCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compile SOURCE -o OUT.bc",
		Short: "Compile a program to an artifact",
		Long: `Compile a program to an artifact. The kind of source is told by its content:
StableHLO, MHLO or TOSA text, a StableHLO portable artifact, a serialized
jax.export.Exported, or a torch.export archive (.pt2).`,
		Example: `  amber compile model.mlir -o model.bc
  amber compile model.pt2 -o model.bc --compress --strip
  amber compile model.mlir -o model.bc --bind weights.safetensors \
      --name input0=images,output0=logits --meta commit=4f2a --sample inputs.npz`,
	}
	var edits edits
	writes(cmd, func(ctx context.Context, path string, _ *encoder.Options) (*format.Module, error) {
		source, err := cli.Read(path)
		if err != nil {
			return nil, err
		}
		if filekind.Of(source) == filekind.Artifact {
			return nil, fmt.Errorf("%s is already an artifact: use amber convert to rewrite it", cli.Name(path))
		}
		module, err := compileSource(cli.Name(path), source)
		if err != nil {
			return nil, err
		}
		return edits.apply(ctx, module)
	})
	edits.register(cmd)
	return cmd
}

func convertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert FILE.bc -o OUT.bc",
		Short: "Rewrite an artifact: compress, decompress, strip or downgrade it",
		Long:  "Rewrite an artifact. Without --compress, the result is not compressed.",
		Example: `  amber convert model.bc -o small.bc --compress --strip
  amber convert model.bc -o old.bc --target 1.0`,
	}
	writes(cmd, func(_ context.Context, path string, _ *encoder.Options) (*format.Module, error) {
		file, _, err := decodeFile(path, cli.Read)
		if err != nil {
			return nil, err
		}
		return file.Module, nil
	})
	return cmd
}

func asmCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "asm FILE -o OUT.bc",
		Short:   "Assemble the text that dis prints",
		Example: `  amber dis model.bc | amber asm - -o same.bc`,
	}
	writes(cmd, func(_ context.Context, path string, options *encoder.Options) (*format.Module, error) {
		text, err := cli.Read(path)
		if err != nil {
			return nil, err
		}
		if kind := filekind.Of(text); kind != filekind.Assembly && kind != filekind.Text {
			return nil, fmt.Errorf("%s: expected Amber assembly, found %s", cli.Name(path), kind)
		}
		listing, err := asm.Parse(cli.Name(path), text)
		if !cmd.Flags().Changed("compress") {
			options.Compress = listing.Compressed
		}
		return bridge.Seal(listing.Module), err
	})
	return cmd
}

// writes makes cmd write as an artifact the module that read returns.
func writes(cmd *cobra.Command, read func(ctx context.Context, path string, options *encoder.Options) (*format.Module, error)) {
	var output, target string
	var options encoder.Options
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&output, "output", "o", "", "write the artifact to `FILE`, or to standard output for -")
	flags.StringVar(&target, "target", "", "fail unless runners of format `VERSION` can load the artifact")
	flags.BoolVar(&options.Compress, "compress", false, "compress with zstd; constants are then no longer used in place")
	flags.BoolVar(&options.Strip, "strip", false, "drop metadata, locations and all names but those of public functions")
	var versions []string
	for _, v := range format.Versions() {
		versions = append(versions, v.String())
	}
	cli.Complete(cmd, "target", versions...)

	cmd.Args = cli.OneFile
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if output == "" {
			return cli.Usagef("expected -o and the file to write")
		}
		if target != "" {
			if options.Target, err = format.ParseVersion(target); err != nil {
				return cli.Usagef("--target: %w", err)
			}
		}
		module, err := read(cmd.Context(), args[0], &options)
		if err != nil {
			return err
		}
		progress := startProgress("writing " + output)
		defer progress.stop()
		return cli.WriteBinary(cmd.Context(), output, func(w io.Writer) error {
			return encoder.Write(io.MultiWriter(w, progress), module, options)
		})
	}
}

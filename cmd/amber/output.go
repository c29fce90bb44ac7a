package main

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/app/cli"
)

// output holds the flags of a command that writes an artifact.
type output struct {
	path, target string
	options      encoder.Options
	limits
}

// register makes cmd write the module that read makes of its arguments.
func (o *output) register(cmd *cobra.Command, read func(ctx context.Context, args []string) (*format.Module, error)) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&o.path, "output", "o", "", "write the artifact to `FILE`, or to standard output for -")
	flags.StringVar(&o.target, "target", "", "fail unless runners of format `VERSION` can load the artifact")
	flags.BoolVar(&o.options.Compress, "compress", false, "compress with zstd; constants are then no longer used in place")
	flags.BoolVar(&o.options.Strip, "strip", false, "drop metadata, locations and all names but those of public functions")
	o.limits.register(cmd)
	var versions []string
	for _, v := range format.Versions() {
		versions = append(versions, v.String())
	}
	cli.Complete(cmd, "target", versions...)

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if o.path == "" {
			return cli.Usagef("expected -o and the file to write")
		}
		if o.target != "" {
			if o.options.Target, err = format.ParseVersion(o.target); err != nil {
				return cli.Usagef("--target: %w", err)
			}
		}
		return o.run(cmd.Context(), func(ctx context.Context) error {
			module, err := read(ctx, args)
			if err != nil {
				return err
			}
			return o.write(ctx, module)
		})
	}
}

func (o *output) write(ctx context.Context, module *format.Module) error {
	progress := startProgress("writing " + o.path)
	defer progress.stop()
	o.options.Progress = progress
	return cli.WriteBinary(ctx, o.path, func(w io.Writer) error { return encoder.Write(w, module, o.options) })
}

// report returns standard output, unless the artifact goes there.
func (o *output) report() io.Writer {
	target, err := os.Stat(o.path)
	stdout, _ := os.Stdout.Stat() // nil on failure, which is the same as no file
	if o.path == cli.Stream || err == nil && os.SameFile(target, stdout) {
		return os.Stderr
	}
	return os.Stdout
}

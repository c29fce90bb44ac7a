package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/diff"
	"github.com/amber/amber/internal/format/ir"
)

func diffCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "Say how two programs differ",
		Long: `Say how two programs differ in signature, code, weights, metadata and the format version
that they need. The exit status is 0 if they are the same, and 1 otherwise.
Compression and source locations do not count.`,
		Example: `  amber diff model.bc next.bc
  amber diff model.bc next.bc --json`,
		Args: cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, paths []string) error {
			var modules [2]*ir.Module
			for i, path := range paths {
				file, _, err := verifyFile(path, readArtifact)
				if err != nil {
					return err
				}
				modules[i] = bridge.IR(file.Module)
			}
			r, err := diff.Compare(modules[0], modules[1])
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(r)
			} else {
				err = printDiff(r)
			}
			if err == nil && !r.Same {
				return errors.New("the programs differ")
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printDiff(r *diff.Report) error {
	t := cli.NewTable(os.Stdout)
	rows := func(aspect string, changes []diff.Change) {
		for _, c := range changes {
			t.Row(aspect, c.What, arrow(c.A, c.B))
		}
	}
	rows("signature", r.Signature)
	rows("code", r.Code)
	for _, w := range r.Weights {
		if w.A != w.B {
			t.Row("weight", w.Name, arrow(w.A, w.B))
			continue
		}
		t.Row("weight", w.Name, fmt.Sprintf("%d of %d elements, by at most %.3g (%.3g%% of the norm)",
			w.Changed, w.Elements, w.Largest, 100*w.Relative))
	}
	rows("metadata", r.Metadata)
	rows("format", r.Format)
	return t.Flush()
}

func arrow(a, b string) string { return cmp.Or(a, "(none)") + " -> " + cmp.Or(b, "(none)") }

package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/format/ir"
)

func opsCommand() *cobra.Command {
	var dialect string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "ops",
		Short: "List Amber's ops, or those of a source dialect",
		Example: `  amber ops
  amber ops --dialect aten
  amber ops --json`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if dialect == "amber" {
				return printOps(asJSON)
			}
			return printSourceOps(dialect, asJSON)
		},
	}
	cmd.Flags().StringVar(&dialect, "dialect", "amber", "list the ops of `NAME`: amber, "+strings.Join(encoder.Dialects(), ", "))
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with each op's meaning")
	cli.Complete(cmd, "dialect", append(encoder.Dialects(), "amber")...)
	return cmd
}

type opRow struct {
	Number     int      `json:"number"`
	Name       string   `json:"name"`
	Since      string   `json:"since"`
	Until      string   `json:"until,omitempty"`
	Operands   []string `json:"operands,omitempty"`
	Attributes []string `json:"attributes,omitempty"`
	Regions    []string `json:"regions,omitempty"`
	Effect     string   `json:"effect"`
	Tags       []string `json:"tags,omitempty"`
	Meaning    string   `json:"meaning"`
}

func printOps(asJSON bool) error {
	var rows []opRow
	for _, op := range ir.Ops() {
		info := op.Info()
		row := opRow{
			Number: int(op), Name: info.Name, Since: op.Since().String(), Effect: info.Effect.String(), Meaning: info.Doc,
			Operands: strings.Fields(info.Operands), Regions: strings.Fields(info.Regions), Tags: info.Tags.Names(),
		}
		if info.Until != 0 {
			row.Until = info.Until.String()
		}
		for _, f := range ir.Fields(op.NewAttrs()) {
			row.Attributes = append(row.Attributes, f.Name)
		}
		rows = append(rows, row)
	}
	if asJSON {
		return printJSON(rows)
	}
	table := cli.NewTable(os.Stdout)
	table.Row("number", "op", "versions", "effect", "operands", "tags")
	for _, row := range rows {
		table.Row(row.Number, row.Name, row.Since+"-"+row.Until, row.Effect, strings.Join(row.Operands, " "), strings.Join(row.Tags, " "))
	}
	return table.Flush()
}

func printSourceOps(dialect string, asJSON bool) error {
	ops, err := encoder.SourceOps(dialect)
	if err != nil {
		return cli.Usagef("--dialect: %w", err)
	}
	if asJSON {
		return printJSON(ops)
	}
	table := cli.NewTable(os.Stdout)
	table.Row("op", "tags", "lowering")
	for _, op := range ops {
		table.Row(op.Name, strings.Join(op.Tags, " "), op.Lowering)
	}
	return table.Flush()
}

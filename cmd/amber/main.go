// Amber compiles tensor programs to portable artifacts, and runs, tests and
// inspects them. docs/cli.md is its manual.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/amber/amber/internal/app/cli"
)

func main() { os.Exit(cli.Main(rootCommand())) }

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "amber",
		Short: "Compile tensor programs to portable artifacts, and run them",
		Long: `Amber compiles a model from ONNX, PyTorch, JAX, StableHLO, MHLO or TOSA to one
portable .bc file, and runs it with the same bits on every processor.
To serve artifacts over HTTP and gRPC, use amber-serve.`,
		Example: `  amber compile model.mlir -o model.bc
  amber run model.bc --input images.npy
  amber inspect model.bc`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			fmt.Fprintln(os.Stderr, cmd.UsageString())
			return cli.Usagef("expected a command")
		},
	}
	root.AddCommand(
		compileCommand(), runCommand(), benchCommand(), testCommand(), verifyCommand(), inspectCommand(),
		diffCommand(), disCommand(), asmCommand(), convertCommand(), opsCommand(),
		&cobra.Command{
			Use: "version", Short: "Print the release and the newest format it knows", Args: cobra.NoArgs,
			Run: func(*cobra.Command, []string) { fmt.Println("amber version", cli.Version()) },
		},
	)
	return root
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false) // "batch <= 64" stays readable
	return encoder.Encode(value)
}

// someFiles accepts one argument or more.
func someFiles(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("expected at least one file")
	}
	return nil
}

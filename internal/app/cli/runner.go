package cli

import "github.com/spf13/cobra"

// RunnerCommand returns the whole of amber-run.
func RunnerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "amber-run FILE.bc",
		Short: "Run an Amber artifact",
		Long:  "Run an Amber artifact.\n\n" + RunHelp,
		Example: `  amber-run model.bc --input images.npy
  amber-run model.bc --input inputs.npz --output results.npz
  amber-run model.bc --input rows.csv --input key=0 --output scores.csv
  amber-run model.bc --info
  amber-run model.bc --self-test
  source <(amber-run completion bash)`,
	}
	(&Runner{Artifact: Read}).Register(cmd)
	return cmd
}

package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/amber/amber/internal/app/cli"
)

func verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "verify FILE.bc...",
		Short:   "Check every byte and instruction of artifacts",
		Long:    "Check the structure, types, checksums and digest of artifacts, without running them.",
		Example: `  amber verify model.bc`,
		Args:    someFiles,
		RunE: func(_ *cobra.Command, paths []string) error {
			var errs []error
			for _, path := range paths {
				errs = append(errs, verify(path))
			}
			return errors.Join(errs...)
		},
	}
}

func verify(path string) error {
	file, _, err := verifyFile(path, cli.Read)
	if err != nil {
		return err
	}
	_, err = fmt.Printf("%s: ok, format %s\n", cli.Escape(cli.Name(path)), file.Version)
	return err
}

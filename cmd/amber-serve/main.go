// Amber-serve serves a folder of Amber artifacts with the Open Inference Protocol. docs/serving.md is its manual.
package main

import (
	"os"

	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/app/serve"
)

func main() { os.Exit(cli.MainOfServer(serve.Command())) }

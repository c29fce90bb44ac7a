// Amber-run runs an Amber artifact. It is amber run without the compiler.
package main

import (
	"os"

	"github.com/amber/amber/internal/app/cli"
)

func main() { os.Exit(cli.Main(cli.RunnerCommand())) }

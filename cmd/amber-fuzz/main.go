// Amber-fuzz runs the campaigns that test Amber's promises. docs/compatibility.md is its manual.
package main

import (
	"os"

	"github.com/amber/amber/fuzz"
)

func main() { os.Exit(fuzz.Main()) }

package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/amber/amber/vm"
)

// printInfo says what a program is, having checked the whole file against its digest.
func printInfo(program *vm.Program) error {
	digest, err := program.Digest()
	if err != nil {
		return err
	}
	info := program.Info()
	table := NewTable(os.Stdout)
	table.Row("digest", fmt.Sprintf("%x", digest))
	table.Row("format", info.Format)
	if info.Producer != "" {
		table.Row("producer", info.Producer)
	}
	if info.Dialect != "" {
		table.Row("dialect", info.Dialect)
	}
	for _, key := range slices.Sorted(maps.Keys(info.Meta)) {
		table.Row("meta", key+"="+info.Meta[key])
	}
	for _, name := range program.Attachments() {
		table.Row("attachment", name)
	}
	table.Row("samples", len(program.Samples()))
	for _, f := range program.Funcs() {
		table.Row()
		table.Row("function " + f.Name())
		for _, port := range f.Inputs() {
			table.Row("  input", port)
		}
		for _, port := range f.Outputs() {
			table.Row("  output", port)
		}
	}
	return table.Flush()
}

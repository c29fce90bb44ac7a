package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
)

// printInfo says what a program is, having checked the whole file against its digest.
func (m *Machine) printInfo(artifact []byte) error {
	program, err := m.Load(artifact)
	if err != nil {
		return err
	}
	defer program.Close()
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

package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/amber/amber/decoder"
	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/entry"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/weight"
	"github.com/amber/amber/vm"
)

func inspectCommand() *cobra.Command {
	var asJSON, graph, weights bool
	var attachment string
	// An estimate is not worth a long wait.
	planner := planner{Machine: cli.Machine{Timeout: 10 * time.Second}}
	cmd := &cobra.Command{
		Use:   "inspect FILE",
		Short: "Describe a program: signatures, sizes, costs and needs",
		Example: `  amber inspect model.bc
  amber inspect model.bc --json
  amber inspect model.bc --weights
  amber inspect model.bc --attachment LICENSE
  amber inspect model.bc --graph | dot -Tsvg -o model.svg`,
		Args: cli.OneFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			file, artifact, err := verifyFile(args[0], readArtifact)
			if err != nil {
				return err
			}
			m := bridge.IR(file.Module)
			switch {
			case graph:
				return writeGraph(os.Stdout, m)
			case cmd.Flags().Changed("attachment"):
				return printAttachment(m, attachment)
			}
			r := describeFile(file, len(artifact))
			if weights {
				if r.Weights, err = describeWeights(m); err != nil {
					return err
				}
			}
			if weights && !asJSON {
				return printWeights(r.Weights)
			}
			if r.Functions, err = describeFuncs(cmd.Context(), &planner, m, artifact); err != nil {
				return err
			}
			if asJSON {
				return printJSON(r)
			}
			return r.print()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&graph, "graph", false, "print the data flow for Graphviz")
	cmd.Flags().BoolVar(&weights, "weights", false, "list the weights, with their types, sizes and ranges")
	cmd.Flags().StringVar(&attachment, "attachment", "", "print the content of the attachment `NAME`")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		extracts := cmd.Flags().Changed("attachment")
		if graph && extracts || (graph || extracts) && (asJSON || weights) {
			return cli.Usagef("--graph and --attachment each go with no other choice of what to print")
		}
		return nil
	}
	planner.register(cmd)
	return cmd
}

// printAttachment writes an attachment as it is, but escaped for a terminal.
func printAttachment(m *ir.Module, name string) error {
	var names []string
	for _, a := range m.Attachments {
		names = append(names, a.Name)
	}
	i := slices.Index(names, name)
	if len(names) == 0 {
		return fmt.Errorf("no attachment %q: the program has none", name)
	}
	if i < 0 {
		return fmt.Errorf("no attachment %q: the program has %q", name, names)
	}
	content, err := m.Attachments[i].Data.Peek()
	if err != nil {
		return err
	}
	if cli.IsTerminal(os.Stdout) {
		lines := strings.Split(string(content), "\n")
		for i, line := range lines {
			lines[i] = cli.Escape(line)
		}
		content = []byte(strings.Join(lines, "\n"))
	}
	_, err = os.Stdout.Write(content)
	return err
}

// report is what inspect prints. Its JSON keys are kept for good.
type report struct {
	// Format is the version of the oldest runner that loads the file.
	Format        string            `json:"format"`
	FormatReason  string            `json:"format_reason,omitempty"`
	Digest        string            `json:"digest"`
	Bytes         cli.Bytes         `json:"bytes"`
	ConstantBytes cli.Bytes         `json:"constant_bytes"`
	Compressed    bool              `json:"compressed"`
	Producer      string            `json:"producer,omitempty"`
	Dialect       string            `json:"dialect,omitempty"`
	Meta          map[string]string `json:"meta,omitempty"`
	traits
	Samples     int                `json:"samples"`
	Functions   []funcReport       `json:"functions"`
	Variables   []portReport       `json:"variables,omitempty"`
	Attachments []attachmentReport `json:"attachments,omitempty"`
	Weights     []weightReport     `json:"weights,omitzero"`
	Sections    []sectionReport    `json:"sections"`
	Ops         map[string]int     `json:"ops"`
}

type attachmentReport struct {
	Name  string    `json:"name"`
	Bytes cli.Bytes `json:"bytes"`
}

type sectionReport struct {
	Name    string    `json:"name"`
	Offset  uint64    `json:"offset"`
	Stored  cli.Bytes `json:"stored_bytes"`
	Raw     cli.Bytes `json:"raw_bytes"`
	Skipped bool      `json:"skipped,omitempty"`
}

type funcReport struct {
	Name    string       `json:"name"`
	Inputs  []portReport `json:"inputs"`
	Outputs []portReport `json:"outputs"`
	*cost
	// Note says why there is no cost, or what it leaves out.
	Note string `json:"note,omitempty"`
}

type cost struct {
	FLOPs int64 `json:"flops"`
	// PeakBytes is the working memory of one call with its results, but without constants.
	PeakBytes cli.Bytes `json:"peak_bytes"`
}

type portReport struct {
	Name string `json:"name"`
	// Type has a ? for each size that may vary, so that scripts can split it at each x.
	Type string `json:"type"`
	// NamedType has the names and bounds of those sizes, if the artifact gives any.
	NamedType string `json:"named_type,omitempty"`
	Donated   bool   `json:"donated,omitempty"`
}

func describeFile(file *decoder.File, size int) *report {
	m := bridge.IR(file.Module)
	r := &report{
		Format: file.Version.String(), Digest: fmt.Sprintf("%x", file.Digest), Bytes: cli.Bytes(size), Compressed: file.Compressed,
		Producer: m.Producer, Dialect: m.Dialect, Meta: m.Meta, traits: traitsOf(m), Samples: len(m.Samples), Ops: map[string]int{},
	}
	if _, need := ir.Oldest(m); need != nil {
		r.FormatReason = need.Error()
	}
	for _, s := range file.Sections {
		r.Sections = append(r.Sections, sectionReport{s.Name, s.Offset, cli.Bytes(s.Stored), cli.Bytes(s.Raw), s.Skipped})
	}
	for _, v := range m.Variables {
		r.Variables = append(r.Variables, portReport{Name: v.Name, Type: v.Type.String()})
	}
	for _, a := range m.Attachments {
		r.Attachments = append(r.Attachments, attachmentReport{a.Name, cli.Bytes(a.Data.Len())})
	}
	for _, f := range m.Funcs {
		for in := range f.Body.All() {
			r.Ops[in.Op.String()]++
		}
	}
	r.ConstantBytes = cli.Bytes(weight.ConstantBytes(m))
	return r
}

func describeFuncs(ctx context.Context, p *planner, m *ir.Module, artifact []byte) ([]funcReport, error) {
	chosen, err := entry.Find(m, p.function)
	if err != nil && (p.function != "" || p.inputs != nil) {
		return nil, err
	}
	program, err := p.load(artifact)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	ctx, cancel := p.Limit(ctx) // for all functions together
	defer cancel()
	reports := []funcReport{}
	handles := program.Funcs()
	for i, f := range entry.Public(m) {
		r := funcReport{Name: f.Name, Inputs: describePorts(handles[i].Inputs()), Outputs: describePorts(handles[i].Outputs())}
		var inputs []string
		if f == chosen {
			inputs = p.inputs
		}
		plan, err := p.plan(ctx, program, f, inputs)
		switch {
		case err != nil && inputs != nil:
			return nil, err
		case err != nil:
			r.Note = "no estimate: " + err.Error()
		default:
			r.cost = &cost{PeakBytes: cli.Bytes(plan.ArenaBytes + plan.ResultBytes)}
			for _, step := range plan.Steps {
				if r.FLOPs += step.FLOPs; step.Loops > 0 {
					r.Note = "counts one pass through each loop"
				}
			}
			if plan.Rest != nil {
				r.Note = "counts only what comes before sizes depend on values"
			}
		}
		reports = append(reports, r)
	}
	return reports, nil
}

func describePorts(ports []vm.Port) []portReport {
	reports := make([]portReport, len(ports))
	for i, port := range ports {
		named := typeOf(port)
		port.Dims = nil
		plain := typeOf(port)
		reports[i] = portReport{Name: port.Name, Type: plain, NamedType: when(named != plain, named), Donated: port.Donated}
	}
	return reports
}

func typeOf(port vm.Port) string { return strings.TrimPrefix(port.String(), port.Name+": ") }

func (p portReport) String() string { return p.Name + ": " + cmp.Or(p.NamedType, p.Type) }

func (r *report) print() error {
	t := cli.NewTable(os.Stdout)
	given := func(key string, values ...string) {
		if text := strings.Join(values, ", "); text != "" {
			t.Row(key, text)
		}
	}
	t.Row("format", r.Format+" (loads on runners of this format or later)")
	given("because", r.FormatReason)
	t.Row("digest", r.Digest)
	t.Row("size", fmt.Sprintf("%s%s, with %s of constants", r.Bytes, when(r.Compressed, " compressed"), r.ConstantBytes))
	given("producer", r.Producer)
	given("dialect", r.Dialect)
	for _, key := range slices.Sorted(maps.Keys(r.Meta)) {
		t.Row("meta", key+"="+r.Meta[key])
	}
	yesNo := map[bool]string{true: "yes", false: "no"}
	t.Row("seeded", yesNo[r.Seeded])
	t.Row("data-dependent shapes", yesNo[r.DataDependent])
	t.Row("bit-reproducible", yesNo[r.BitReproducible])
	given("host functions", r.HostFuncs...)
	t.Row("samples", r.Samples)
	for _, a := range r.Attachments {
		t.Row("attachment", a.Name+", "+a.Bytes.String())
	}
	for _, f := range r.Functions {
		f.print(t)
	}
	if len(r.Variables) > 0 {
		t.Row()
	}
	for _, v := range r.Variables {
		t.Row("variable", v.Name, v.Type)
	}
	t.Row()
	t.Row("section", "offset", "stored", "raw")
	for _, s := range r.Sections {
		t.Row(s.Name, s.Offset, s.Stored, s.Raw, when(s.Skipped, "skipped"))
	}
	t.Row()
	t.Row("op", "count")
	for _, op := range slices.SortedFunc(maps.Keys(r.Ops), func(a, b string) int { return cmp.Or(r.Ops[b]-r.Ops[a], cmp.Compare(a, b)) }) {
		t.Row(op, r.Ops[op])
	}
	return t.Flush()
}

func (f funcReport) print(t cli.Table) {
	t.Row()
	t.Row("function " + f.Name)
	for _, port := range f.Inputs {
		t.Row("  input", port.String()+when(port.Donated, ", donated"))
	}
	for _, port := range f.Outputs {
		t.Row("  output", port.String())
	}
	if f.cost != nil {
		t.Row("  FLOPs", f.FLOPs)
		t.Row("  peak memory", f.PeakBytes.String()+" besides constants")
	}
	if f.Note != "" {
		t.Row("  note", f.Note)
	}
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

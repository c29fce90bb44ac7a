package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/base/bitpack"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/weight"
)

// weightReport is a row of inspect --weights. Its JSON keys are kept for good.
type weightReport struct {
	Name string `json:"name"`
	// Tied lists the other names of the same tensor.
	Tied  []string  `json:"tied,omitempty"`
	Type  string    `json:"type"`
	Bytes cli.Bytes `json:"bytes"`
	// Min and Max are absent if no element is finite.
	Min       *float64 `json:"min,omitempty"`
	Max       *float64 `json:"max,omitempty"`
	NotFinite int      `json:"not_finite,omitempty"`
	Variable  bool     `json:"variable,omitempty"`
	Folded    bool     `json:"folded,omitempty"`
}

func describeWeights(m *ir.Module) ([]weightReport, error) {
	reports := []weightReport{}
	for _, w := range weight.List(m) {
		values, err := w.Range()
		if err != nil {
			return nil, err
		}
		r := weightReport{
			Name: w.Name(), Tied: w.Names[1:], Type: w.Type.String(), NotFinite: values.NotFinite,
			Bytes: cli.Bytes(bitpack.Size(uint64(w.Type.Len()), w.Type.DType.Bits())), Variable: w.Variable != nil, Folded: w.Folded,
		}
		if values.Min <= values.Max {
			r.Min, r.Max = &values.Min, &values.Max
		}
		reports = append(reports, r)
	}
	return reports, nil
}

func printWeights(reports []weightReport) error {
	t := cli.NewTable(os.Stdout)
	t.Row("weight", "type", "size", "min", "max")
	number := func(x *float64) string {
		if x == nil {
			return "-"
		}
		return fmt.Sprintf("%.6g", *x)
	}
	for _, r := range reports {
		notes := []string{
			when(r.NotFinite > 0, fmt.Sprint(r.NotFinite, " NaN or infinite")),
			when(r.Variable, "variable"),
			when(r.Folded, "built into the code"),
			when(len(r.Tied) > 0, "tied to "+strings.Join(r.Tied, ", ")),
		}
		notes = slices.DeleteFunc(notes, func(note string) bool { return note == "" })
		t.Row(r.Name, r.Type, r.Bytes, number(r.Min), number(r.Max), strings.Join(notes, "; "))
	}
	return t.Flush()
}

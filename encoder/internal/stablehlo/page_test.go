package stablehlo

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the generated list of ops")

const opsPage = "../../../docs/stablehlo-ops.md"

func TestOpsPageIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString("<!-- Generated from the tables in encoder/internal/stablehlo by go generate. -->\n\n# StableHLO, MHLO and CHLO ops\n\n" +
		"Each source op that Amber takes, and the ops of [SPEC.md](../SPEC.md) that it becomes.\n" +
		"`amber ops --dialect stablehlo` prints the same; [stablehlo.md](stablehlo.md) covers types and attributes.\n")
	table := allOps()
	for _, section := range []struct {
		title    string
		dialects []string
	}{
		{"StableHLO and MHLO", []string{""}}, {"MHLO only", []string{"mhlo"}}, {"CHLO", []string{"chlo"}},
		{"Other dialects", []string{"builtin", "check", "func", "interpreter", "sdy"}},
		{"MLIR's own dialects, here and beside TOSA", []string{"arith", "ml_program", "quant", "quantfork", "shape", "tensor"}},
	} {
		fmt.Fprintf(&page, "\n## %s\n\n| Op | Becomes |\n| --- | --- |\n", section.title)
		for _, name := range slices.Sorted(maps.Keys(table)) {
			dialect := ""
			if strings.Contains(name, ".") {
				dialect = dialectOf(name)
			}
			if slices.Contains(section.dialects, dialect) {
				require.NotEmpty(t, table[name].doc, name)
				fmt.Fprintf(&page, "| `%s` | %s |\n", name, table[name].doc)
			}
		}
	}
	require.Equal(t, len(table), strings.Count(page.String(), "\n| `"), "an op's dialect has no section")
	var targets []string
	for target := range customCalls {
		targets = append(targets, regexp.MustCompile(`^(?:(lapack_|blas_)[sdcz]|cu|hip|oneapi)`).ReplaceAllString(target, "$1?"))
	}
	slices.Sort(targets)
	fmt.Fprintf(&page, "\n## Custom call targets\n\nA `?` stands for a precision, `s`, `d`, `c` or `z`, or at the start for a GPU, `cu`, `hip` or `oneapi`.\n\n`%s`\n", strings.Join(slices.Compact(targets), "`,\n`"))

	if *update {
		require.NoError(t, os.WriteFile(opsPage, []byte(page.String()), 0o600))
	}
	current, err := os.ReadFile(opsPage)
	require.NoError(t, err)
	require.Equal(t, page.String(), string(current), "run go generate")
}

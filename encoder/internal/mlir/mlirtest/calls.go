package mlirtest

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/format/check"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

var callLine = regexp.MustCompile(`(?m)^// call (\S+) ?(.*?) ?-> (?:trap: (.*)|(.*))$`)

// Calls makes, in one session, the calls that a file's comments ask for, with and without optimization:
//
//	// call FUNCTION INPUT... -> RESULT...
//	// call FUNCTION INPUT... -> trap: part of the message
//
// Tensors are literals, and results must be within a millionth.
func Calls(t *testing.T, path string, compile func(text string) []byte) {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	calls := callLine.FindAllStringSubmatch(string(text), -1)
	require.Len(t, calls, strings.Count(string(text), "// call "))
	artifact := compile(string(text))
	for _, mode := range []vm.Option{vm.WithThreads(0), vm.WithoutOptimization()} {
		program, err := vm.Load(artifact, mode)
		require.NoError(t, err)
		session := program.NewSession()
		for _, call := range calls {
			got, err := session.Call(t.Context(), call[1], literals(t, call[2])...)
			if trap := call[3]; trap != "" {
				assert.ErrorAs(t, err, new(*vm.Trap), call[0])
				assert.ErrorContains(t, err, trap, call[0])
				continue
			}
			want := literals(t, call[4])
			if assert.NoError(t, err, call[0]) && assert.Len(t, got, len(want), call[0]) {
				for i := range want {
					assert.NoError(t, check.Rule{Relative: 1e-6, Absolute: 1e-6}.Compare(got[i], want[i]), "result %d of %s", i, call[0])
				}
			}
		}
		require.NoError(t, program.Close())
	}
}

func literals(t *testing.T, list string) (tensors []*tensor.Tensor) {
	for literal := range strings.FieldsSeq(list) {
		x, err := tensor.Parse(literal)
		require.NoError(t, err)
		tensors = append(tensors, x)
	}
	return tensors
}

package tosa_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/internal/format/check"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// A value is an operand or a result of an example.
type value struct{ typ, elements string }

// An example is one op on known values: a paragraph of a .txt file in testdata.
type example struct {
	name, op          string
	operands, results []value
	// failure is the expected trap or error.
	failure string
}

var abbreviations = strings.NewReplacer(
	"NAN", "0x7FC00000", "NINF", "0xFF800000", "INF", "0x7F800000",
	"RESCALE", "input_unsigned = false, output_unsigned = false, per_channel = false, scale32 = true",
)

// ramp spells out RAMP(count, first, step), whose elements wrap to 16 bits.
func ramp(call string) string {
	var count, next, step int16
	_, _ = fmt.Sscanf(call, "RAMP(%d, %d, %d)", &count, &next, &step)
	elements := make([]int16, count)
	for i := range elements {
		elements[i], next = next, next+step
	}
	return list(elements)
}

// list writes a vector as MLIR does.
func list[T any](elements []T) string { return strings.ReplaceAll(fmt.Sprint(elements), " ", ", ") }

func examples(t testing.TB, file string) (all []example) {
	data, err := os.ReadFile(filepath.Join("testdata", file))
	require.NoError(t, err)
	text := regexp.MustCompile(`RAMP\(\d.*?\)`).ReplaceAllStringFunc(abbreviations.Replace(string(data)), ramp)
	text = regexp.MustCompile(`ZP\((\w+)\)`).ReplaceAllString(text, "1x${1}=0; 1x${1}=0")
	values := func(list string) (parsed []value) {
		for item := range strings.FieldsFuncSeq(strings.TrimSpace(list), func(r rune) bool { return r == ';' }) {
			typ, elements, _ := strings.Cut(strings.TrimSpace(item), "=")
			parsed = append(parsed, value{typ, elements})
		}
		return parsed
	}
	for _, m := range regexp.MustCompile(`(?m)^(\w+)(.*)\n(.*?)-> (.*?)(?: (?:trap|error): (.*))?$`).FindAllStringSubmatch(text, -1) {
		all = append(all, example{m[1], m[2], values(m[3]), values(m[4]), m[5]})
	}
	require.Len(t, all, strings.Count(text, "-> ")-strings.Count(text, `"operands -> `))
	return all
}

// constant returns the op that makes v, and its type.
func (v value) constant() (op, typ string) {
	if v.typ == "shape" {
		length := len(strings.FieldsFunc(v.elements, func(r rune) bool { return strings.ContainsRune("[], ", r) }))
		typ = fmt.Sprintf("!tosa.shape<%d>", length)
		return fmt.Sprintf("tosa.const_shape {values = dense<%s> : tensor<%dxindex>} : () -> %s", v.elements, length, typ), typ
	}
	typ = "tensor<" + v.typ + ">"
	return fmt.Sprintf(`"tosa.const"() <{values = dense<%s> : %s}> : () -> %[2]s`, v.elements, typ), typ
}

// function returns a function that gives the values.
func function(name string, values []value) string {
	var body string
	var names, types []string
	for i, v := range values {
		if op, typ := v.constant(); v.typ != "shape" && v.elements != "" {
			names, types = append(names, fmt.Sprint("%", i)), append(types, typ)
			body += fmt.Sprintf("%%%d = %s\n", i, op)
		}
	}
	return fmt.Sprintf("func.func @%s() -> (%s) {\n%s\"func.return\"(%s) : (%[2]s) -> ()\n}\n", name, strings.Join(types, ", "), body, strings.Join(names, ", "))
}

// main returns a function that applies the op, on line 2, to constants or else to its arguments.
func (e example) main(constants bool) string {
	var params, names, types, resultNames, resultTypes []string
	var body string
	for i, v := range e.operands {
		op, typ := v.constant()
		names, types = append(names, fmt.Sprint("%", i)), append(types, typ)
		if constants || v.typ == "shape" {
			body += fmt.Sprintf("%%%d = %s ", i, op)
		} else {
			params = append(params, fmt.Sprintf("%%%d: %s", i, typ))
		}
	}
	for i, v := range e.results {
		resultNames, resultTypes = append(resultNames, fmt.Sprint("%r", i)), append(resultTypes, "tensor<"+v.typ+">")
	}
	join := func(list []string) string { return strings.Join(list, ", ") }
	return fmt.Sprintf("func.func @main(%s) -> (%s) { %s\n%s = tosa.%s %s %s : (%s) -> (%[2]s)\nreturn %[4]s : %[2]s\n}\n",
		join(params), join(resultTypes), body, join(resultNames), e.name, join(names), e.op, join(types))
}

func encode(t require.TestingT, text string) []byte {
	module, _, err := encoder.Compile("f.mlir", []byte(text))
	require.NoError(t, err, text)
	artifact, err := encoder.Encode(module, encoder.Options{})
	require.NoError(t, err)
	return artifact
}

// modes are the two ways to run a program.
var modes = []vm.Option{vm.WithThreads(0), vm.WithoutOptimization()}

// runs is the number of times that check runs an example.
const runs = 3

// check runs the example with its operands as constants, which the importer reasons about, and in both modes as arguments.
// It returns each run's trap, or else compares the results.
func (e example) check(t require.TestingT) (traps []*vm.Trap) {
	ctx := context.Background()
	for i, constants := range []bool{true, false} {
		text := e.main(constants) + function("operands", e.operands) + function("results", e.results)
		artifact := encode(t, text)
		for _, mode := range modes[:1+i] {
			program, err := vm.Load(artifact, mode)
			require.NoError(t, err)
			var inputs []*tensor.Tensor
			if !constants {
				inputs, err = program.Call(ctx, "operands")
				require.NoError(t, err)
			}
			got, err := program.Call(ctx, "main", inputs...)
			if trap, ok := errors.AsType[*vm.Trap](err); ok {
				traps = append(traps, trap)
				continue
			}
			require.NoError(t, err)
			want, err := program.Call(ctx, "results")
			require.NoError(t, err)
			require.Len(t, want, len(got), "expected a trap from\n%s", text)
			for i := range want {
				require.NoError(t, check.Rule{Relative: 1e-6, Absolute: 1e-6}.Compare(got[i], want[i]), text)
			}
		}
	}
	return traps
}

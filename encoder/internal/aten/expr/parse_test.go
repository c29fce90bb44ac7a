package expr

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var examples = map[string]string{
	"Add(Mul(Integer(2), Symbol('s3', positive=True, integer=True)), Integer(-1))": "add(mul(2, s3), -1)",
	"FloorDiv(Symbol('u0'), Integer(2))":                                           "floordiv(u0, 2)",
	"TruncToInt(Mul(Float('1.5', precision=53), ToFloat(Symbol('s'))))":            "trunc(mul(1.5e+00, float(s)))",

	"2*s33 + 1":                  "add(mul(2, s33), 1)",
	"a - b - c":                  "sub(sub(a, b), c)",
	"-a**b**c * d":               "mul(neg(pow(a, pow(b, c))), d)",
	"not a == 1 or b and c":      "or(not(eq(a, 1)), and(b, c))",
	"2 <= a < 9":                 "and(le(2, a), lt(a, 9))",
	"a if b else c":              "ite(b, a, c)",
	"math.floor(a / 2.5)":        "floor(truediv(a, 2.5e+00))",
	"L['x'][0].size()[1] % (-2)": `mod(getitem(size(getitem(getitem(L, "x"), 0)), 1), -2)`,
	"L['x'].ids":                 `getitem(getitem(L, "x"), "ids")`,
}

func TestParse(t *testing.T) {
	for text, want := range examples {
		e, err := Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, e.String(), text)
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":                             `expected a value, found ""`,
		"f(a b)":                       `expected ",", found "b"`,
		"(a":                           `expected ")"`,
		"a $ b":                        `expected the end, found "$"`,
		strings.Repeat("(", 1_000_000): "more than 16384 tokens",
	} {
		_, err := Parse(text)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	for text := range examples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, err := Parse(text)
		require.NotEqual(t, e == nil, err == nil)
	})
}

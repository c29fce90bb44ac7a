package vm_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

const (
	plus = "(%a: f32, %b: f32) {\n %c = add %a, %b\n return %c\n}"
	odd  = "(%a: f32, %b: f32) {\n %c = atan2 %a, %b\n return %c\n}"
	less = "(%a: f32, %b: f32) {\n %c = compare %a, %b direction=lt\n return %c\n}"
	// oddLess is an order that no kernel recognizes.
	oddLess = "(%a: f32, %b: f32) {\n %p = sin %a\n %q = sin %b\n %c = compare %p, %q direction=lt\n return %c\n}"
)

// longOps holds single ops that take seconds or years. Each makes %y from %x, which has the shape, and the scalar %s.
var longOps = map[string]struct{ shape, code string }{
	"product":          {"3000,3000", "%y = dot %x, %x lhs_contract=[1] rhs_contract=[0] result=f32"},
	"vector product":   {"", "%v = broadcast %x shape=[100000000]\n %y = dot %v, %v lhs_contract=[0] rhs_contract=[0] result=f32"},
	"deep product":     {"40", "%v = broadcast %x shape=[40,3000000] axes=[0]\n %y = dot %v, %v lhs_contract=[1] rhs_contract=[1] result=f32"},
	"convolution":      {"1,1000,1000,1", "%k = reshape %x shape=[1000,1000,1,1]\n %y = conv %x, %k strides=[1,1] low=[500,500] high=[500,500] input_dilation=[1,1] window_dilation=[1,1] groups=1 result=f32"},
	"sum":              {"", "%v = broadcast %x shape=[1000000000000]\n %y = reduce %v, %s axes=[0] " + plus},
	"sum of columns":   {"3", "%v = broadcast %x shape=[100000000000,3] axes=[1]\n %y = reduce %v, %s axes=[0] " + plus},
	"odd reduction":    {"16000000", "%y = reduce %x, %s axes=[0] " + odd},
	"window":           {"1000000", "%y = reduce_window %x, %s shape=[500000] strides=[1] low=[0] high=[0] input_dilation=[1] window_dilation=[1] " + odd},
	"window of holes":  {"1", "%y = reduce_window %x, %s shape=[1000000000000] strides=[1] low=[1000000000000] high=[0] input_dilation=[1] window_dilation=[1] " + odd},
	"scan":             {"8000000", "%y = reduce_window %x, %s shape=[8000000] strides=[1] low=[7999999] high=[0] input_dilation=[1] window_dilation=[1] " + odd},
	"selection":        {"1000000", "%v = slice %x start=[0] limit=[500001] stride=[1]\n %y = select_and_scatter %x, %v, %s shape=[500000] strides=[1] low=[0] high=[0] input_dilation=[1] window_dilation=[1] " + less + " " + plus},
	"sort":             {"16000000", "%y = sort %x axis=0 " + less},
	"odd sort":         {"4000000", "%y = sort %x axis=0 " + oddLess},
	"top k":            {"16000000", "%y, %i = top_k %x k=8000000"},
	"scatter":          {"8000000", "%i = convert %x to=i32\n %y = scatter %x, %i, %x collapsed_axes=[0] index_map=[0] index_axis=1 " + odd},
	"fft":              {"8388608", "%y = fft %x kind=rfft lengths=[8388608]"},
	"fft of a prime":   {"2000003", "%y = fft %x kind=rfft lengths=[2000003]"},
	"lu":               {"4000,4000", "%y, %p = lu %x"},
	"qr":               {"3000,3000", "%f = constant false : 3000xi1\n %y, %t, %p = qr %x, %f"},
	"triangular solve": {"4000,4000", "%y = triangular_solve %x, %x left=true unit_diagonal=true"},
	"eigh":             {"2000,2000", "%y, %v = eigh %x"},
	"eig":              {"2000,2000", "%y = eig %x"},
	"schur":            {"2000,2000", "%y, %z = schur %x"},
	"svd":              {"2000,2000", "%y = svd %x"},
	"folding":          {"", "%v = iota dtype=f32 shape=[1000000000000]\n %z = constant 0 : f32\n %y = reduce %v, %z axes=[0] " + plus},
}

// overrun calls a long op with a deadline, and returns how long after it the call came back.
func overrun(t testing.TB, name string, deadline time.Duration) (time.Duration, error) {
	if strconv.IntSize == 32 {
		t.Skip("the sizes need 64 bits")
	}
	op := longOps[name]
	dims := strings.ReplaceAll(strings.TrimPrefix(op.shape+",", ","), ",", "x")
	m := asm.MustParse(fmt.Sprintf("public func @main(%%x: %sf32, %%s: f32) {\n%s\nreturn %%y\n}", dims, op.code))
	artifact, err := encoder.Encode(bridge.Seal(m), encoder.Options{})
	require.NoError(t, err)
	program, err := vm.Load(artifact, vm.WithThreads(1), vm.WithMemoryLimit(1<<30)) // without poison, which takes time of its own
	require.NoError(t, err)
	defer program.Close()
	x := tensor.New(tensor.F32, m.Funcs[0].Body.Params[0].Shape...)
	for i, data := 0, tensor.Data[float32](x); i < len(data); i++ {
		data[i] = float32(uint32(i)*uint32(i)*2654435761>>8) / (1 << 24)
	}
	ctx, cancel := context.WithTimeout(t.Context(), deadline)
	defer cancel()
	end, _ := ctx.Deadline()
	_, err = program.Call(ctx, "", x, tensor.Scalar[float32](0))
	return time.Since(end), err
}

// Each of these would take years, so the test ends only if they are cancelled.
func TestEndlessOpsAreCancelled(t *testing.T) {
	for _, name := range []string{"convolution", "sum", "window", "window of holes", "selection", "folding"} {
		_, err := overrun(t, name, 10*time.Millisecond)
		require.ErrorIs(t, err, context.DeadlineExceeded, name)
	}
}

// Small programs that ask for the world, at load or later, run into a limit.
func TestLimitsHold(t *testing.T) {
	var doubling strings.Builder
	for i := range 60 {
		fmt.Fprintf(&doubling, "func @f%d(%%x: f32) -> (f32) {\n %%a = call %%x callee=@f%[2]d\n %%b = call %%a callee=@f%[2]d\n return %%b\n}\n", i, i+1)
	}
	forever := func(code string) string {
		return "while {\n %t = constant true : i1\n return %t\n} {\n" + code + "\n return\n}\n %y = neg %x"
	}
	for _, c := range []struct {
		name, code, functions, message string
		time                           time.Duration
	}{
		{"inlining", "%y = call %x callee=@f0", doubling.String() + "func @f60(%x: f32) -> (f32) {\n %y = sin %x\n return %y\n}", "memory limit", time.Hour},
		{"recursion", "%y = call %x callee=@main", "", "nested beyond the limit", time.Hour},
		{"folding", "%i = iota dtype=f32 shape=[400000000]\n %s = sort %i axis=0 " + less + "\n %y = reduce %s, %x axes=[0] " + plus, "", "memory limit", time.Hour},
		{"large messages", forever("%v = broadcast %x shape=[10000]\n send %v sources=[0] targets=[0]"), "", "memory limit", time.Hour},
		{"empty messages", forever("send sources=[0] targets=[0]"), "", "memory limit", time.Hour},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := entry(t, "public func @main(%x: f32) -> (f32) {\n"+c.code+"\n return %y\n}\n"+c.functions, vm.WithMemoryLimit(1<<20))
			ctx, cancel := context.WithTimeout(t.Context(), c.time)
			defer cancel()
			_, err := f.Call(ctx, tensor.Scalar[float32](1))
			require.ErrorContains(t, err, c.message)
		})
	}
}

// BenchmarkCancellation reports the longest that a call goes on after its deadline.
func BenchmarkCancellation(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(longOps)) {
		b.Run(name, func(b *testing.B) {
			worst := time.Duration(0)
			for i := 0; b.Loop(); i++ {
				late, err := overrun(b, name, 30*time.Millisecond<<(2*(i%3)))
				if worst = max(worst, late); err != nil {
					require.ErrorIs(b, err, context.DeadlineExceeded)
				}
			}
			b.ReportMetric(float64(worst.Milliseconds()), "ms-late")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// Sizes and constants are followed back through the code, which must not depend on how long that is.
func TestLongChainsToASize(t *testing.T) {
	for _, start := range []string{"dim %x", "constant 3 : i64"} {
		var code strings.Builder
		fmt.Fprintf(&code, "public func @main(%%x: ?xf32) {\n%%n0 = %s\n", start)
		for i := range 12_000 {
			fmt.Fprintf(&code, "%%n%d = neg %%n%d\n", i+1, i)
		}
		out, err := entry(t, code.String()+"%y = iota dtype=i8 shape=[%n12000]\nreturn %y\n}").Call(t.Context(), tensor.New(tensor.F32, 3))
		require.NoError(t, err)
		requireTensors(t, out, "3xi8=0,1,2")
	}
}

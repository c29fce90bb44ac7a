package vm_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// counting counts the segments that are prepared.
func counting(segments *int) vm.Option {
	return func(s *settings.Settings) {
		s.OnPass = func(pass string, _ *ir.Region, _ []string) {
			if pass == "sizes" {
				*segments++
			}
		}
	}
}

func TestAFunctionIsPreparedOnceForAllSizes(t *testing.T) {
	for name, c := range map[string]struct {
		program  string
		segments int
	}{
		"sizes from inputs": {`public func @main(%x: ?xf32) {
			%y = concat %x, %x axis=0
			return %y
		}`, 1},
		"a size from data": {`public func @main(%x: ?xf32) {
			%zero = constant 0 : f32
			%total = reduce %x, %zero axes=[0] ` + sum + `
			%n = convert %total to=i64
			%y = iota dtype=f32 shape=[%n]
			return %y
		}`, 2},
	} {
		segments := 0
		f := entry(t, c.program, counting(&segments))
		for n := 1; n < 100; n++ {
			out, err := f.Call(t.Context(), tensors(t, fmt.Sprintf("%dxf32=2", n))...)
			require.NoError(t, err)
			require.Equal(t, 2*n, out[0].Len())
		}
		assert.Equal(t, c.segments, segments, name)
	}
}

func TestRefusedSizesMatchErrSignature(t *testing.T) { bothWays(t, refusesSizes) }

func refusesSizes(t *testing.T, options ...vm.Option) {
	f := entry(t, `public func @main(%x: ?xf32, %y: ?xf32, %ok: i1) {
		%n = dim %x
		%most = constant 4 : i64
		%fits = compare %n, %most direction=le
		assert %fits, %n message="{0} is too long"
		%z = add %x, %y
		assert %ok message="not ok"
		return %z
	}`, options...)
	call := func(inputs ...string) error {
		_, err := f.Call(t.Context(), tensors(t, inputs...)...)
		return err
	}
	for range 2 { // the second time, their classes exist
		for _, length := range []int{5, 6} {
			x := fmt.Sprintf("%dxf32=1", length)
			err := call(x, x, "i1=true")
			require.ErrorIs(t, err, vm.ErrSignature)
			require.ErrorAs(t, err, new(*vm.Trap))
			require.ErrorContains(t, err, fmt.Sprint(length, " is too long"))
		}
		err := call("2xf32=1", "3xf32=1", "i1=true")
		require.ErrorIs(t, err, vm.ErrSignature)
		require.ErrorContains(t, err, "2xf32 and 3xf32")
		require.NoError(t, call("2xf32=1", "2xf32=1", "i1=true"))

		err = call("2xf32=1", "2xf32=1", "i1=false")
		require.ErrorContains(t, err, "not ok")
		require.NotErrorIs(t, err, vm.ErrSignature)
	}
}

func TestSizesTooComplexForAlgebraStillRun(t *testing.T) {
	program := "public func @main(%x: ?x?x?xf32) {\n%a = dim %x axis=0\n%b = dim %x axis=1\n%c = dim %x axis=2\n%ab = add %a, %b\n%p0 = sub %ab, %c"
	for i := range 12 {
		program += fmt.Sprintf("\n%%p%d = mul %%p%d, %%p0", i+1, i)
	}
	f := entry(t, program+"\n%y = iota dtype=i8 shape=[%p12]\nreturn %y\n}")
	for input, length := range map[string]int{"1x1x1xf32=0": 1, "2x1x1xf32=0": 1 << 13, "1x1x2xf32=0": 0} {
		out, err := f.Call(t.Context(), tensors(t, input)...)
		require.NoError(t, err)
		assert.Equal(t, length, out[0].Len())
	}
}

// One program is called with sizes that change, empty ones too. Every call must give the interpreter's integers, or trap as it does.
func TestSymbolicSizesKeepIntegerResults(t *testing.T) {
	succeeded := 0
	for seed := range uint64(400) {
		g := &stretcher{tangler: tangler{Builder: ir.NewBuilder(), Rand: rand.New(rand.NewPCG(seed, 2))}, names: map[*ir.Value][]string{}}
		params := []ir.Type{ir.TensorOf(tensor.I32, ir.Dynamic, 4), ir.TensorOf(tensor.I32, ir.Dynamic, ir.Dynamic, 2), ir.TensorOf(tensor.I32)}
		g.Func("main", params, func(args []*ir.Value) []*ir.Value {
			g.keep(args[2])
			g.keep(args[0], "n", "4")
			g.keep(args[1], "m", "n", "2")
			g.grow(3 + g.IntN(14))
			return []*ir.Value{g.pool[len(g.pool)-1], g.pick()}
		}).Public = true
		plain, optimized := loadModule(t, g.Module, vm.WithoutOptimization()), loadModule(t, g.Module)
		for range 6 {
			n, m := []int{0, 1, 2, 3, 3, 5}[g.IntN(6)], 1+g.IntN(4)
			inputs := []*tensor.Tensor{g.tensor([]int{n, 4}), g.tensor([]int{m, n, 2}), g.tensor(nil)}
			want, plainErr := plain.Call(t.Context(), "", inputs...)
			found, err := optimized.Call(t.Context(), "", inputs...)
			if plainErr == nil {
				succeeded++
			}
			isTrap := func(err error) bool { return err != nil && strings.HasPrefix(err.Error(), "trap: ") }
			equal := func(a, b *tensor.Tensor) bool {
				return slices.Equal(a.Shape(), b.Shape()) && slices.Equal(a.Bytes(), b.Bytes())
			}
			if agree := isTrap(plainErr) && isTrap(err) || plainErr == nil && err == nil && slices.EqualFunc(want, found, equal); !agree {
				t.Fatalf("seed %d, n=%d, m=%d: expected %v %v, found %v %v\n%s", seed, n, m, want, plainErr, found, err, asm.String(g.Module))
			}
		}
	}
	assert.Greater(t, succeeded, 2000)
}

// A stretcher is a tangler for shapes that depend on the inputs'. Axes with equal names have equal sizes.
type stretcher struct {
	tangler
	names map[*ir.Value][]string
}

func (g *stretcher) keep(v *ir.Value, names ...string) *ir.Value {
	g.names[v] = names
	g.pool = append(g.pool, v)
	return v
}

// like returns some value with the shape of x.
func (g *stretcher) like(x *ir.Value) *ir.Value {
	for range 8 {
		y := g.pick()
		var axes []int
		for _, name := range g.names[y] {
			if i := slices.IndexFunc(ir.Axes(x.Rank()), func(axis int) bool { return g.names[x][axis] == name && !slices.Contains(axes, axis) }); i >= 0 {
				axes = append(axes, i)
			}
		}
		if len(axes) == y.Rank() && (y.Rank() > 0 || g.IntN(4) == 0) {
			return g.Broadcast(y, g.Shape(x), axes)
		}
	}
	return g.Iota(tensor.I32, append(g.Shape(x), ir.Static(1))[:x.Rank()], g.IntN(x.Rank()))
}

func (g *stretcher) grow(count int) {
	for range count {
		x := g.pick()
		if x.Rank() == 0 || len(strings.Join(g.names[x], "")) > 14 { // which keeps tensors small
			x = g.pool[1+g.IntN(2)]
		}
		v, names := g.derive(x, slices.Clone(g.names[x]))
		g.keep(v, names...)
	}
}

func (g *stretcher) derive(x *ir.Value, names []string) (*ir.Value, []string) {
	shape, axis, one := g.Shape(x), g.IntN(x.Rank()), ir.Static(1)
	size, scalar := shape[axis], g.pool[0]
	renamed := func(format string) []string {
		names[axis] = fmt.Sprintf(format, names[axis])
		return names
	}
	switch choice := g.IntN(20); {
	case choice <= 1:
		perm := g.Perm(x.Rank())
		return g.Transpose(x, perm...), ir.Pick(names, perm)
	case choice == 2:
		return g.Reverse(x, axis), names
	case choice <= 4 && axis > 0:
		merged := g.Reshape(x, slices.Replace(slices.Clone(shape), axis-1, axis+1, g.MulSize(shape[axis-1], size)))
		if g.IntN(2) == 0 {
			return merged, slices.Replace(names, axis-1, axis+1, names[axis-1]+"*"+names[axis])
		}
		shape[axis-1], shape[axis] = shape[axis], shape[axis-1]
		names[axis-1], names[axis] = names[axis], names[axis-1]
		return g.Reshape(g.Op(ir.OpNeg, merged), shape), names
	case choice == 5:
		return g.SliceAxis(x, axis, g.MinSize(one, size), size), renamed("%s-")
	case choice == 6:
		return g.SliceAxis(x, axis, g.SubSize(size, one), size), renamed("1%.0s")
	case choice == 7:
		strides := slices.Repeat([]ir.Size{one}, x.Rank())
		strides[axis] = ir.Static(2)
		return g.Slice(x, make([]ir.Size, x.Rank()), shape, strides), renamed("%s/")
	case choice == 8:
		return g.Concat(axis, g.like(x), x), renamed("%s+")
	case choice == 9:
		return g.Reduce(ir.OpAdd, x, scalar, axis), slices.Delete(names, axis, axis+1)
	case choice == 10:
		sums := g.Op(ir.OpMul, g.Reduce(ir.OpMax, x, g.number(0), axis), g.Convert(g.SizeValue(size), tensor.I32))
		return g.Op(ir.OpSub, x, g.Broadcast(sums, shape, ir.Axes(x.Rank(), []int{axis}))), names
	case choice == 11 && x.Rank() <= 2:
		kept := slices.Delete(names, axis, axis+1)
		return g.Dot(x, g.like(x), ir.Dot{LhsContract: []int{axis}, RhsContract: []int{axis}}), slices.Concat(kept, kept)
	case choice == 12:
		low := make([]ir.Size, x.Rank())
		low[axis] = one
		return g.Pad(x, scalar, low, nil, nil), renamed("%s'")
	case choice == 13:
		starts := slices.Repeat([]*ir.Value{[]*ir.Value{scalar, g.number(1)}[g.IntN(2)]}, x.Rank())
		shape[axis] = g.DivSize(size, ir.Static(2))
		return g.DynamicUpdateSlice(x, g.DynamicSlice(g.like(x), starts, shape), starts), names
	case choice == 14 && g.depth == 0:
		branch := func([]*ir.Value) []*ir.Value { return []*ir.Value{g.nested(x)} }
		on := []*ir.Value{scalar, g.Convert(g.SizeValue(size), tensor.I32)}[g.IntN(2)]
		return g.If(g.Compare(ir.LT, on, g.number(2)), branch, branch)[0], names
	case choice == 15 && g.depth == 0:
		return g.While([]*ir.Value{g.number(0), x},
			func(state []*ir.Value) *ir.Value { return g.Compare(ir.LT, state[0], scalar) },
			func(state []*ir.Value) []*ir.Value {
				g.names[state[1]] = names
				return []*ir.Value{g.Op(ir.OpAdd, state[0], g.number(1)), g.nested(state[1])}
			})[1], names
	case choice == 16 && g.depth == 0: // a size from data
		count := g.SizeOf(g.Op(ir.OpAnd, g.Reduce(ir.OpAdd, x, scalar, ir.Axes(x.Rank())...), g.number(3)))
		return g.SliceAxis(x, axis, ir.Static(0), g.MinSize(count, size)), renamed("%s" + fmt.Sprint(len(g.names)))
	}
	return g.Op([]ir.Op{ir.OpAdd, ir.OpMul, ir.OpXor}[g.IntN(3)], x, g.like(x)), names
}

// nested fills a region, and returns a value of the type of x.
func (g *stretcher) nested(x *ir.Value) *ir.Value {
	pool, names := g.pool, g.names
	g.pool, g.names = append(slices.Clone(pool), x), maps.Clone(names)
	g.depth++
	g.grow(g.IntN(4))
	result := g.Op(ir.OpAdd, x, g.like(x))
	g.depth--
	g.pool, g.names = pool, names
	return result
}

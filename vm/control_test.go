package vm_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/vm"
)

// A run is inputs, and either results or part of a trap's message.
type run struct {
	inputs, results []string
	trap            string
}

func list(literals ...string) []string { return literals }

var controlCases = map[string]struct {
	program string
	runs    []run
}{
	"an assertion comes before the shapes that rely on it": {`public func @main(%x: ?xf32) {
		%n = dim %x
		%two = constant 2 : i64
		%half = div %n, %two
		%whole = mul %half, %two
		%even = compare %whole, %n direction=eq
		assert %even, %n message="size {0} is odd"
		%y = reshape %x shape=[%half, 2]
		return %y
	}`, []run{
		{inputs: list("4xf32=1,2,3,4"), results: list("2x2xf32=1,2,3,4")},
		{inputs: list("3xf32=1"), trap: "assert: size 3 is odd"},
		{inputs: list("0xf32="), results: list("0x2xf32=")},
	}},
	// A fused multiply-add would make the start 4.
	"a folded constant has one value for all its uses": {`public func @main(%x: 2xf32) {
		%place = constant [2.5, 2.5] : 2xf32
		%scale = constant 2.3333333 : f32
		%center = mul %place, %scale
		%edge = sub %center, %scale
		%half = constant 0.5 : f32
		%shifted = add %edge, %half
		%start = floor %shifted
		%whole = floor %center
		%distance = sub %whole, %start
		%beside = add %x, %distance
		%alone = add %x, %start
		return %alone, %beside
	}`, []run{{inputs: list("2xf32=0"), results: list("2xf32=3", "2xf32=2")}}},
	"a window keeps its last element, whatever else its region computes": {`public func @main(%x: 3xf8E5M2) {
		%zero = constant 0 : f8E5M2
		%y = reduce_window %x, %zero shape=[2] strides=[1] low=[0] high=[0] input_dilation=[1] window_dilation=[1] (%a: f8E5M2, %b: f8E5M2) {
			%unused = add %a, %b
			return %b
		}
		return %y
	}`, []run{{inputs: list("3xf8E5M2=1,2,4"), results: list("2xf8E5M2=2,4")}}},
	"a size comes from data": {`public func @main(%x: 4xf32) {
		%zero = constant 0 : f32
		%total = reduce %x, %zero axes=[0] ` + sum + `
		%n = convert %total to=i64
		%y = slice %x start=[0] limit=[%n] stride=[1]
		%z = neg %y
		return %z, %total
	}`, []run{
		{inputs: list("4xf32=1,0,1,0"), results: list("2xf32=-1,-0", "f32=2")},
		{inputs: list("4xf32=1,1,1,0"), results: list("3xf32=-1", "f32=3")},
		{inputs: list("4xf32=2"), trap: "slice: "},
	}},
	"a size is learnt after another was computed from it": {`public func @main(%x: ?xf32) {
		%n = dim %x
		%ramp = constant [1, 2, 3, 4] : 4xf32
		%y = fft %ramp kind=rfft lengths=[%n]
		%z = real %y
		return %z
	}`, []run{
		{inputs: list("4xf32=0"), results: list("3xf32=10,-2,-2")},
		{inputs: list("5xf32=0"), trap: "fft: "},
	}},
	"a stepped loop updates a buffer that others hold": {`public func @main(%x: 3xi32) {
		%start = neg %x
		%zero = constant 0 : i64
		%empty = slice %x start=[0] limit=[0] stride=[1]
		%count, %all, %rows, %before = while %zero, %empty, %start, %start (%i: i64, %seen: ?xi32, %a: 3xi32, %b: 3xi32) {
			%three = constant 3 : i64
			%more = compare %i, %three direction=lt
			return %more
		} (%j: i64, %grown: ?xi32, %buffer: 3xi32, %old: 3xi32) {
			%row = constant [7] : 1xi32
			%longer = concat %grown, %row axis=0
			%updated = dynamic_update_slice %buffer, %row, %j
			%one = constant 1 : i64
			%next = add %j, %one
			return %next, %longer, %updated, %buffer
		}
		return %rows, %before, %start
	}`, []run{
		{inputs: list("3xi32=1,2,3"), results: list("3xi32=7,7,7", "3xi32=7,7,-3", "3xi32=-1,-2,-3")},
	}},
	"a loop's state grows": {`public func @main(%x: ?xi32) {
		%y = while %x (%a: ?xi32) {
			%n = dim %a
			%five = constant 5 : i64
			%short = compare %n, %five direction=lt
			return %short
		} (%a: ?xi32) {
			%b = concat %a, %x axis=0
			return %b
		}
		return %y
	}`, []run{{inputs: list("2xi32=1,2"), results: list("6xi32=1,2,1,2,1,2")}}},
	"sizes that do not fit matter only in the branch taken": {`public func @main(%which: i32, %x: ?xf32) {
		%y = case %which {
			%pair = reshape %x shape=[2]
			return %pair
		} {
			%zeros = constant 0 : 2xf32
			return %zeros
		}
		return %y
	}`, []run{
		{inputs: list("i32=0", "2xf32=1,2"), results: list("2xf32=1,2")},
		{inputs: list("i32=-1", "3xf32=1"), results: list("2xf32=0")},
		{inputs: list("i32=0", "3xf32=1"), trap: "reshape: "},
	}},
	"a check stays inside a loop that may not run": {`public func @main(%n: i32, %ok: i1) {
		%zero = constant 0 : i32
		%last = while %zero (%i: i32) {
			%more = compare %i, %n direction=lt
			return %more
		} (%i: i32) {
			assert %ok, %i message="failed at {0}"
			%two = constant 2 : i32
			%j = add %i, %two
			return %j
		}
		return %last
	}`, []run{
		{inputs: list("i32=0", "i1=false"), results: list("i32=0")},
		{inputs: list("i32=5001", "i1=true"), results: list("i32=5002")},
		{inputs: list("i32=3", "i1=false"), trap: "failed at 0"},
	}},
	"recursion": {`func @factorial(%n: i64) -> (i64) {
		%one = constant 1 : i64
		%more = compare %n, %one direction=ne
		%y = case %more {
			return %one
		} {
			%m = sub %n, %one
			%rest = call %m callee=@factorial
			%product = mul %n, %rest
			return %product
		}
		return %y
	}
	public func @main(%n: i64) {
		%y = call %n callee=@factorial
		return %y
	}`, []run{
		{inputs: list("i64=10"), results: list("i64=3628800")},
		{inputs: list("i64=0"), trap: "nested beyond the limit"},
	}},
	"a combiner with a branch and a captured value": {`public func @main(%x: 2x3xi32, %cap: i32) {
		%zero = constant 0 : i32
		%y = reduce %x, %zero axes=[1] (%a: i32, %b: i32) {
			%s = add %a, %b
			%over = compare %s, %cap direction=gt
			%r = case %over {
				return %s
			} {
				return %cap
			}
			return %r
		}
		return %y
	}`, []run{{inputs: list("2x3xi32=1,2,3,4,5,6", "i32=10"), results: list("2xi32=6,10")}}},
	"starts are clamped by their own type": {`public func @main(%x: 4xi32, %signed: i8, %unsigned: u8) {
		%a = dynamic_slice %x, %signed shape=[2]
		%b = dynamic_slice %x, %unsigned shape=[2]
		return %a, %b
	}`, []run{
		{inputs: list("4xi32=1,2,3,4", "i8=-1", "u8=255"), results: list("2xi32=1,2", "2xi32=3,4")},
		{inputs: list("4xi32=1,2,3,4", "i8=9", "u8=1"), results: list("2xi32=3,4", "2xi32=2,3")},
	}},
	"shifts of scalars": {`public func @main(%x: i8, %by: i8) {
		%left = shift_left %x, %by
		%back = shift_right_logical %left, %by
		return %left, %back
	}`, []run{
		{inputs: list("i8=-3", "i8=2"), results: list("i8=-12", "i8=61")},
		{inputs: list("i8=-3", "i8=8"), results: list("i8=0", "i8=0")},
		{inputs: list("i8=-3", "i8=-1"), results: list("i8=0", "i8=0")},
	}},
	"a vector of scalars": {`public func @main(%a: 1xf32, %b: 1xf32, %v: 2xf32) {
		%pair = concat %a, %b axis=0
		%sum = sub %v, %pair
		%second = slice %sum start=[1] limit=[2] stride=[1]
		return %sum, %second
	}`, []run{{inputs: list("1xf32=1", "1xf32=2", "2xf32=10,20"), results: list("2xf32=9,18", "1xf32=18")}}},
	"scalars of narrow types wrap": {`public func @main(%a: u8, %b: u8, %c: i4) {
		%sum = add %a, %b
		%wrapped = compare %sum, %a direction=lt
		%square = mul %c, %c
		%y = select %wrapped, %square, %c
		return %sum, %y
	}`, []run{
		{inputs: list("u8=200", "u8=100", "i4=3"), results: list("u8=44", "i4=-7")},
		{inputs: list("u8=100", "u8=100", "i4=3"), results: list("u8=200", "i4=3")},
	}},
}

func TestControl(t *testing.T) {
	for name, c := range controlCases {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, options ...vm.Option) {
				f := entry(t, c.program, options...)
				for _, r := range c.runs {
					out, err := f.Call(t.Context(), tensors(t, r.inputs...)...)
					if r.trap != "" {
						require.ErrorAs(t, err, new(*vm.Trap))
						require.ErrorContains(t, err, r.trap)
						continue
					}
					require.NoError(t, err)
					requireTensors(t, out, r.results...)
				}
			})
		})
	}
}

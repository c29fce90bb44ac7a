package vm_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// compile stands in for `amber compile` and a go:embed variable.
func compile(source string) []byte {
	module, _, err := encoder.Compile("model", []byte(source))
	return must(encoder.Encode(must(module, err), encoder.Options{}))
}

var accumulate = compile(`
	func.func @main(%total: tensor<?xf32> {tf.aliasing_output = 0 : i32} loc("total"), %x: tensor<?xf32> loc("x"))
			-> (tensor<?xf32> {jax.result_info = "sum"}) {
		%sum = stablehlo.add %total, %x : tensor<?xf32>
		return %sum : tensor<?xf32>
	}`)

func Example() {
	prog := must(vm.Load(accumulate, vm.WithThreads(2), vm.WithMemoryLimit(64<<20)))
	defer prog.Close()
	out := must(prog.Call(context.Background(), "main", tensor.FromSlice([]float32{1, 2}), tensor.FromSlice([]float32{10, 20})))
	fmt.Println(tensor.Data[float32](out[0]))
	// Output: [11 22]
}

func ExampleFunc_CallNamed() {
	f := must(must(vm.Load(accumulate)).Func("main"))
	fmt.Println(f.Inputs(), f.Outputs())
	out := must(f.CallNamed(context.Background(), map[string]*tensor.Tensor{
		"x": tensor.FromSlice([]float32{1}), "total": tensor.FromSlice([]float32{2}),
	}))
	fmt.Println(out["sum"])
	// Output:
	// [total: ?xf32 x: ?xf32] [sum: ?xf32]
	// 1xf32=[3]
}

func ExampleFunc_CallInto() {
	f := must(must(vm.Load(accumulate)).Func("main"))
	total, x := []float32{0, 0}, []float32{1, 2}
	inputs := []*tensor.Tensor{tensor.FromSlice(total), tensor.FromSlice(x)}
	outputs := inputs[:1] // so the total is updated in place
	for range 3 {
		if err := f.CallInto(context.Background(), outputs, inputs...); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(total)
	// Output: [3 6]
}

func ExampleFunc_CallDonating() {
	f := must(must(vm.Load(accumulate)).Func("main"))
	total := tensor.FromSlice([]float32{5})
	out := must(f.CallDonating(context.Background(), total, tensor.FromSlice([]float32{1})))
	fmt.Println(out[0], out[0] == total)
	// Output: 1xf32=[6] true
}

func ExampleSession() {
	prog := must(vm.Load(compile(`
		var @count: i32 = 0

		public func @next() {
			%old = load variable=@count
			%one = constant 1 : i32
			%new = add %old, %one
			store %new variable=@count
			return %new
		}`)))
	ctx, session := context.Background(), prog.NewSession()
	fmt.Println(must(session.Call(ctx, "next")))

	var saved bytes.Buffer
	later := prog.NewSession()
	if err := errors.Join(session.Save(&saved), later.Restore(saved.Bytes())); err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(later.Call(ctx, "next")))
	// Output:
	// [i32=1]
	// [i32=2]
}

func ExampleWithHostFunc() {
	errUnknown := errors.New("no such user")
	lookUp := func(_ context.Context, _ string, args []*tensor.Tensor) ([]*tensor.Tensor, error) {
		if tensor.Data[int32](args[0])[0] != 7 {
			return nil, errUnknown
		}
		return []*tensor.Tensor{tensor.Scalar[float32](0.5)}, nil
	}
	prog := must(vm.Load(compile(`func.func @main(%user: tensor<i32>) -> tensor<f32> {
		%score = stablehlo.custom_call @look_up(%user) : (tensor<i32>) -> tensor<f32>
		return %score : tensor<f32>
	}`), vm.WithHostFunc("look_up", lookUp)))
	fmt.Println(must(prog.Call(context.Background(), "main", tensor.Scalar[int32](7))))

	_, err := prog.Call(context.Background(), "main", tensor.Scalar[int32](8))
	if trap := (*vm.Trap)(nil); errors.As(err, &trap) {
		fmt.Println(trap.Op, "on line", trap.Line, errors.Is(err, errUnknown))
	}
	// Output:
	// [f32=0.5]
	// stablehlo.custom_call on line 2 true
}

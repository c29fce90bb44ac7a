package tensor_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/amber/amber/tensor"
)

func ExampleDecode() {
	var file bytes.Buffer
	weights := tensor.FromSlice([]float32{1, 2, 3, 4.5}, 2, 2)
	if err := tensor.Encode(&file, tensor.Safetensors, tensor.Member{Name: "weights", Tensor: weights}); err != nil {
		log.Fatal(err)
	}
	members, err := tensor.Decode(file.Bytes())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(members[0].Name, members[0].Tensor)
	// Output:
	// weights 2x2xf32=
	// [[1, 2],
	//  [3, 4.5]]
}

package encoder_test

import (
	"fmt"
	"log"

	"github.com/amber/amber/decoder"
	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
)

func Example() {
	module, _, err := encoder.Compile("square.mlir", []byte(`
		func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
		  %y = stablehlo.multiply %x, %x : tensor<?xf32>
		  return %y : tensor<?xf32>
		}`))
	if err != nil {
		log.Fatal(err)
	}
	artifact, err := encoder.Encode(module, encoder.Options{Strip: true})
	if err != nil {
		log.Fatal(err)
	}
	file, err := decoder.Read(artifact, format.Current())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(artifact), "bytes of format", file.Version)
	// Output: 113 bytes of format 1.0
}

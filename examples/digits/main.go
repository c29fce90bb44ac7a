// Digits classifies handwritten digits with a small convolutional network, and draws the first few.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

//go:generate go run ../../cmd/amber compile digits.mlir -o digits.bc --bind weights.npz --name output0=digit,output1=confidence --sample images.npy

var (
	//go:embed digits.bc
	artifact []byte
	//go:embed images.npy
	imageFile []byte
	//go:embed labels.npy
	labelFile []byte
)

const side, drawn = 8, 4

func main() {
	if err := classify(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func classify(ctx context.Context, w io.Writer) error {
	images, err := tensor.Decode(imageFile)
	if err != nil {
		return err
	}
	labels, err := tensor.Decode(labelFile)
	if err != nil {
		return err
	}

	program, err := vm.Load(artifact)
	if err != nil {
		return err
	}
	defer program.Close()
	out, err := program.Call(ctx, "main", images[0].Tensor)
	if err != nil {
		return err
	}
	digits, confidence := tensor.Data[int32](out[0]), tensor.Data[float32](out[1])

	draw(w, tensor.Data[uint8](images[0].Tensor))
	for i := range drawn {
		fmt.Fprintf(w, "%-*s", 2*side+2, fmt.Sprintf("    %d (%.0f%%)", digits[i], 100*confidence[i]))
	}
	right := 0
	for i, label := range tensor.Data[int32](labels[0].Tensor) {
		if digits[i] == label {
			right++
		}
	}
	_, err = fmt.Fprintf(w, "\n\n%d of %d images classified correctly\n", right, len(digits))
	return err
}

// draw prints images side by side. A pixel is from 0 to 16.
func draw(w io.Writer, pixels []uint8) {
	const shades = " .+#@"
	for y := range side {
		for image := range drawn {
			for _, pixel := range pixels[(image*side+y)*side:][:side] {
				fmt.Fprint(w, strings.Repeat(shades[pixel/4:][:1], 2))
			}
			fmt.Fprint(w, "  ")
		}
		fmt.Fprintln(w)
	}
}

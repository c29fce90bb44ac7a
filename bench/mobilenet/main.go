// Mobilenet writes MobileNetV2 with random weights as two TOSA programs, one
// quantized to int8 and the same in f32, each with an input:
//
//	go run ./bench/mobilenet DIR
//	amber bench DIR/int8.mlir --input DIR/int8.npy
//	amber bench DIR/f32.mlir --input DIR/f32.npy
package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/amber/amber/tensor"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: mobilenet DIR")
		os.Exit(2)
	}
	if err := write(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "mobilenet:", err)
		os.Exit(1)
	}
}

const imageSize = 224

var forms = map[string]bool{"int8": true, "f32": false}

func write(dir string) error {
	errs := []error{os.MkdirAll(dir, 0o777)}
	for name, quantized := range forms {
		program, image := mobileNet(imageSize, quantized)
		path := filepath.Join(dir, name)
		errs = append(errs, os.WriteFile(path+".mlir", program, 0o666), tensor.WriteFile(path+".npy", tensor.Member{Tensor: image}))
	}
	return errors.Join(errs...)
}

// stages are MobileNetV2's groups of inverted residual blocks.
var stages = []struct{ expansion, channels, blocks, stride int }{
	{1, 16, 1, 1}, {6, 24, 2, 2}, {6, 32, 3, 2}, {6, 64, 4, 2}, {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1},
}

// mobileNet returns the program for square images of a size, and an image.
func mobileNet(size int, quantized bool) ([]byte, *tensor.Tensor) {
	n := &network{quantized: quantized, random: rand.New(rand.NewPCG(1, 2))}
	input := activation{"%image", size, 3, pixels}
	x := n.conv(input, layer{outputs: 32, kernel: 3, stride: 2, grid: relu6})
	for _, stage := range stages {
		for block := range stage.blocks {
			y, stride := x, 1
			if block == 0 {
				stride = stage.stride
			}
			if stage.expansion > 1 {
				y = n.conv(y, layer{outputs: stage.expansion * x.channels, kernel: 1, stride: 1, grid: relu6})
			}
			y = n.conv(y, layer{outputs: y.channels, kernel: 3, stride: stride, grid: relu6, depthwise: true})
			y = n.conv(y, layer{outputs: stage.channels, kernel: 1, stride: 1, grid: linear})
			if block > 0 {
				y = n.add(x, y)
			}
			x = y
		}
	}
	x = n.average(n.conv(x, layer{outputs: 1280, kernel: 1, stride: 1, grid: relu6}))
	x = n.conv(x, layer{outputs: 1000, kernel: 1, stride: 1, grid: linear})
	program := fmt.Appendf(nil, "func.func @main(%s: %s) -> %s {\n%s  return %s : %[3]s\n}\n", input.name, n.typeOf(input), n.typeOf(x), &n.body, x.name)

	shape := []int{1, size, size, 3}
	image := n.bytes(size * size * 3)
	if quantized {
		return program, tensor.FromSlice(image, shape...)
	}
	return program, tensor.FromSlice(dequantized(image, func(int) float64 { return pixels.scale }), shape...)
}

//go:build js

// Browser gives a web page one function, which runs the digits model. docs/platforms.md says how to build and serve it.
package main

import (
	"context"
	"log"
	"syscall/js"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

const side = 8

func main() {
	// The page has fetched the artifact, so a new model needs no new build.
	program, err := vm.Load(bytesOf(js.Global().Get("artifact")))
	if err != nil {
		log.Fatal(err)
	}
	js.Global().Set("classify", js.FuncOf(func(_ js.Value, args []js.Value) any {
		answers, err := classify(program, bytesOf(args[0]))
		if err != nil {
			return js.Global().Get("Error").New(err.Error())
		}
		return answers
	}))
	select {} // the page calls for as long as it is open
}

// classify returns a digit and its confidence for each image in pixels.
func classify(program *vm.Program, pixels []byte) ([]any, error) {
	images, err := tensor.FromBytes(tensor.U8, pixels, len(pixels)/(side*side), side, side)
	if err != nil {
		return nil, err
	}
	out, err := program.Call(context.Background(), "main", images)
	if err != nil {
		return nil, err
	}
	var answers []any
	confidences := tensor.Data[float32](out[1])
	for i, digit := range tensor.Data[int32](out[0]) {
		answers = append(answers, map[string]any{"digit": digit, "confidence": confidences[i]})
	}
	return answers, nil
}

func bytesOf(array js.Value) []byte {
	data := make([]byte, array.Length())
	js.CopyBytesToGo(data, array)
	return data
}

// Classify says what a JPEG or PNG image shows. Resizing and normalization are inside the artifact, and so are the labels.
//
//	python tools/export/export.py microsoft/resnet-50 image-classification /tmp/resnet --compile
//	go run ./examples/classify /tmp/resnet/model.bc photo.jpg
package main

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"image/color"
	_ "image/jpeg"
	_ "image/png"
	"log"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: classify MODEL.bc IMAGE")
	}
	guesses, err := classify(context.Background(), os.Args[1], os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	for _, g := range guesses[:min(3, len(guesses))] {
		fmt.Printf("%.2f  %s\n", g.probability, g.label)
	}
}

type guess struct {
	label       string
	probability float64
}

// classify returns every label, the likeliest first.
func classify(ctx context.Context, model, path string) ([]guess, error) {
	pixels, err := readImage(path)
	if err != nil {
		return nil, err
	}
	program, err := vm.Open(model)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	labels, err := program.Attachment("labels.txt")
	if err != nil {
		return nil, err
	}
	out, err := program.Call(ctx, "main", pixels)
	if err != nil {
		return nil, err
	}
	return rank(strings.Split(string(labels), "\n"), tensor.Values[float64](out[0])), nil
}

// rank turns logits into probabilities.
func rank(labels []string, logits []float64) []guess {
	guesses, top, total := make([]guess, len(logits)), slices.Max(logits), 0.0
	for _, logit := range logits {
		total += math.Exp(logit - top)
	}
	for i, logit := range logits {
		guesses[i] = guess{labels[i], math.Exp(logit-top) / total}
	}
	slices.SortStableFunc(guesses, func(a, b guess) int { return cmp.Compare(b.probability, a.probability) })
	return guesses
}

// readImage returns a tensor of bytes, [height, width, 3].
func readImage(path string) (*tensor.Tensor, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	picture, _, err := image.Decode(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	bounds := picture.Bounds()
	pixels := make([]uint8, 0, 3*bounds.Dx()*bounds.Dy())
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			c := color.NRGBAModel.Convert(picture.At(x, y)).(color.NRGBA)
			pixels = append(pixels, c.R, c.G, c.B)
		}
	}
	return tensor.FromSlice(pixels, bounds.Dy(), bounds.Dx(), 3), nil
}

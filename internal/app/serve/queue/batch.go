package queue

import (
	"context"
	"fmt"
	"slices"

	"github.com/amber/amber/tensor"
)

// Rows returns the size of the first axis if all the tensors agree on it, and otherwise 0.
func Rows(tensors []*tensor.Tensor) int {
	rows := 0
	for i, t := range tensors {
		if len(t.Shape()) == 0 || i > 0 && t.Shape()[0] != rows {
			return 0
		}
		rows = t.Shape()[0]
	}
	return rows
}

func sameRowType(a, b *tensor.Tensor) bool {
	return a.DType() == b.DType() && slices.Equal(a.Shape()[1:], b.Shape()[1:])
}

// CallBatch makes one call for several lists of inputs, which differ in shape only along the first axis, and returns the results of each.
func CallBatch(ctx context.Context, call Func, lists [][]*tensor.Tensor) ([][]*tensor.Tensor, error) {
	rows := 0
	for _, inputs := range lists {
		rows += Rows(inputs)
	}
	joined := make([]*tensor.Tensor, len(lists[0]))
	for i, first := range lists[0] {
		joined[i] = tensor.New(first.DType(), withRows(first, rows)...)
		rest := joined[i].Bytes()
		for _, inputs := range lists {
			rest = rest[copy(rest, inputs[i].Bytes()):]
		}
	}
	outputs, err := call(ctx, joined...)
	if err != nil {
		return nil, err
	}
	if Rows(outputs) != rows {
		return nil, fmt.Errorf("%d rows of input do not give as many of each output", rows)
	}
	results := make([][]*tensor.Tensor, len(lists))
	start := 0
	for i, inputs := range lists {
		results[i] = Slice(outputs, start, Rows(inputs))
		start += Rows(inputs)
	}
	return results, nil
}

// Slice returns count rows of each tensor, from start on, sharing its memory.
func Slice(tensors []*tensor.Tensor, start, count int) []*tensor.Tensor {
	parts := make([]*tensor.Tensor, len(tensors))
	for i, t := range tensors {
		size := len(t.Bytes()) / t.Shape()[0]
		parts[i], _ = tensor.FromBytes(t.DType(), t.Bytes()[start*size:][:count*size], withRows(t, count)...) // it fits by construction
	}
	return parts
}

func withRows(t *tensor.Tensor, rows int) []int { return append([]int{rows}, t.Shape()[1:]...) }

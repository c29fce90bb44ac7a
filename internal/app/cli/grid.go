package cli

import (
	"fmt"
	"slices"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// splitInputs returns the inputs of each process. One with an axis more than
// its port has a row for each process, and any other goes to all.
func splitInputs(ports []vm.Port, grid vm.Grid, inputs []*tensor.Tensor) ([][]*tensor.Tensor, error) {
	lists := make([][]*tensor.Tensor, max(grid.Replicas, 1)*max(grid.Partitions, 1))
	for i, port := range ports {
		rows, err := rowsOf(inputs[i], len(port.Shape), len(lists))
		if err != nil {
			return nil, fmt.Errorf("input %d (%s): %w", i, port.Name, err)
		}
		for process, row := range rows {
			lists[process] = append(lists[process], row)
		}
	}
	return lists, nil
}

// stackResults gives each result a first axis over the processes.
func stackResults(lists [][]*tensor.Tensor) ([]*tensor.Tensor, error) {
	stacks := make([]*tensor.Tensor, len(lists[0]))
	for i, first := range lists[0] {
		stacks[i] = tensor.New(first.DType(), append([]int{len(lists)}, first.Shape()...)...)
		for process, results := range lists {
			if !slices.Equal(results[i].Shape(), first.Shape()) {
				return nil, fmt.Errorf("result %d has shape %v in process 0 but %v in process %d, and cannot be stacked", i, first.Shape(), results[i].Shape(), process)
			}
			copy(stacks[i].Bytes()[process*len(first.Bytes()):], results[i].Bytes())
		}
	}
	return stacks, nil
}

func rowsOf(t *tensor.Tensor, rank, processes int) (rows []*tensor.Tensor, err error) {
	rows = slices.Repeat([]*tensor.Tensor{t}, processes)
	if len(t.Shape()) != rank+1 {
		return rows, nil
	}
	if t.Shape()[0] != processes {
		return nil, fmt.Errorf("expected a row for each of %d processes, found %d", processes, t.Shape()[0])
	}
	size := len(t.Bytes()) / processes
	for i := 0; i < processes && err == nil; i++ {
		rows[i], err = tensor.FromBytes(t.DType(), t.Bytes()[i*size:][:size], t.Shape()[1:]...)
	}
	return rows, err
}

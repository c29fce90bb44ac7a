package campaign

import (
	"fmt"
	"slices"

	"github.com/amber/amber/fuzz/internal/harness"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// sameBitsInAnyBatch is for a program that does not mix its rows. It calls one copy of it on single rows and
// on runs of rows, in another order than the run that gave whole, and demands the bits that those rows had there.
func (p *program) sameBitsInAnyBatch(whole outcome) error {
	loaded, err := load(p.artifact)
	if err != nil {
		return err
	}
	defer loaded.Close()
	f, err := loaded.Func("main")
	if err != nil || whole.trap != "" {
		return err
	}
	r, perCall := harness.Rand(0, 0), len(f.Outputs())
	for call, inputs := range slices.Backward(p.calls) {
		batched := slices.IndexFunc(f.Inputs(), hasRows)
		if batched < 0 {
			return nil // it has been shrunk to nothing
		}
		count := inputs[batched].Shape()[0]
		lone, start := r.IntN(count), r.IntN(count)
		for _, run := range [][2]int{{lone, lone + 1}, {0, count}, {start, min(start+2, count)}, {start / 2, start + 1}, {0, 1}} {
			results, err := keeping(f, rowsOf(inputs, f.Inputs(), count, run))
			if err != nil {
				return fmt.Errorf("a part of a batch fails\n%w", err)
			}
			want := rowsOf(whole.results[call*perCall:][:perCall], f.Outputs(), count, run)
			if err := compare(outcome{results: results}, outcome{results: want}, exact); err != nil {
				return fmt.Errorf("a row's bits change with its batch\nsample %d, rows %d to %d of %d: %w", call, run[0], run[1], count, err)
			}
		}
	}
	return nil
}

func hasRows(port vm.Port) bool { return len(port.Shape) > 0 && port.Shape[0] == vm.AnySize }

// rowsOf cuts a run of rows, from its start up to its end, out of each tensor that has the batch as its first axis.
func rowsOf(tensors []*tensor.Tensor, ports []vm.Port, count int, run [2]int) []*tensor.Tensor {
	parts := slices.Clone(tensors)
	for i, t := range tensors {
		if hasRows(ports[i]) && t.Shape()[0] == count {
			row := ir.TensorOf(t.DType(), t.Shape()[1:]...)
			parts[i] = tensor.New(row.DType, slices.Concat([]int{run[1] - run[0]}, row.Shape)...)
			copy(parts[i].Bytes(), t.Bytes()[run[0]*row.ByteLen():])
		}
	}
	return parts
}

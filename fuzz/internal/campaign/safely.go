package campaign

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/amber/amber/format"
	"github.com/amber/amber/fuzz/internal/generate"
	"github.com/amber/amber/fuzz/internal/harness"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// What a damaged program may use. One that ignores them runs into the harness's limits, which is a finding.
const (
	callMemory = 64 << 20
	inputBytes = 1 << 20
)

// isInternal reports whether an error stands for a panic that a public function recovered from.
func isInternal(err error) bool {
	if err == nil {
		return false
	}
	// No campaign maps a file, so a fault that is put down to a file that shrank is a wild pointer.
	signs := []string{"internal error", "runtime error", "truncated or closed while it was being read"}
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(err.Error(), sign) })
}

// runSafely calls a few functions of an artifact, which may fail in any way but as a bug. Each call has so much time.
func runSafely(artifact []byte, module *format.Module, callTime time.Duration, report *harness.Report) error {
	r := rand.New(rand.NewPCG(0, 0))
	report.Ops = opsOf(module)
	var failure error
	for _, option := range []vm.Option{vm.WithThreads(2), vm.WithoutOptimization()} {
		if errors.Is(failure, context.DeadlineExceeded) {
			break // it is most likely an endless loop, and would take the whole time again
		}
		loaded, err := load(artifact, option, vm.WithMemoryLimit(callMemory))
		if errors.Is(err, vm.ErrMemoryLimit) {
			failure = err
			break
		} else if err != nil {
			return fmt.Errorf("the runner refuses what the decoder or the compiler accepts\n%w", err)
		}
		defer loaded.Close()
		for _, f := range loaded.Funcs()[:min(len(loaded.Funcs()), 3)] {
			inputs := inputsFor(r, f)
			ctx, cancel := context.WithTimeout(context.Background(), callTime)
			_, failure = f.Call(ctx, inputs...)
			cancel()
			if isInternal(failure) {
				return failure
			}
		}
	}
	switch {
	case failure == nil:
		report.Count("ran")
	case errors.Is(failure, context.DeadlineExceeded), errors.Is(failure, vm.ErrMemoryLimit):
		report.Count("stopped at a limit")
	default:
		report.Count("trapped, or refused its inputs")
	}
	return nil
}

// inputsFor returns random inputs, or too few if they would be large.
func inputsFor(r *rand.Rand, f *vm.Func) (inputs []*tensor.Tensor) {
	left, anySize := float64(inputBytes), r.IntN(3)+1
	for _, port := range f.Inputs() {
		t, size := ir.TensorOf(port.DType, slices.Clone(port.Shape)...), float64(max(port.DType.Size(), 1))
		for axis := range t.Shape {
			if t.Shape[axis] == vm.AnySize {
				t.Shape[axis] = anySize
			}
			size *= float64(max(t.Shape[axis], 1))
		}
		if left -= size; left < 0 {
			break
		}
		inputs = append(inputs, generate.Tensor(r, t, true))
	}
	return inputs
}

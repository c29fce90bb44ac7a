package models

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/cmplx"
	"slices"
	"time"

	"github.com/amber/amber/internal/app/serve/queue"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

const (
	// A sample from another release may differ by as much as amber-run --self-test allows.
	relativeTolerance, absoluteTolerance = 1e-4, 1e-6

	// sampleTime bounds a version's samples, and trialTime the calls on made-up inputs, which a loop may never end on.
	sampleTime = 10 * time.Minute
	trialTime  = time.Minute
)

// prove replays the samples, warms the function, and settles whether it may be batched.
func (v *Version) prove(ctx context.Context, maxBatchSize int, log *slog.Logger) error {
	var samples [][]*tensor.Tensor
	for i, sample := range v.Program.Samples() {
		if err := v.replay(ctx, sample); err != nil {
			return fmt.Errorf("self-test: sample %d: %w", i, err)
		}
		if sample.Func == v.function.Name() {
			samples = append(samples, sample.Inputs)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, trialTime)
	defer cancel()
	if len(samples) == 0 {
		if err := v.warm(ctx, log); err != nil {
			return err
		}
	}
	if maxBatchSize < 2 {
		return nil
	}
	if err := v.checkRows(ctx, samples); err != nil {
		log.Warn("not batching", "reason", err)
		return nil
	}
	v.maxRows = maxBatchSize
	for _, port := range v.function.Inputs() {
		if len(port.Dims) > 0 && port.Dims[0].Max > 0 {
			v.maxRows = min(v.maxRows, port.Dims[0].Max)
		}
	}
	return nil
}

func (v *Version) replay(ctx context.Context, sample vm.Sample) error {
	ctx, cancel := context.WithTimeout(ctx, sampleTime)
	defer cancel()
	session := v.Program.NewSession()
	defer session.Close()
	session.Reset(sample.Seed)
	results, err := session.Call(ctx, sample.Func, sample.Inputs...)
	if err == nil && !slices.EqualFunc(results, sample.Results, isClose) {
		return errors.New("the results are not those that were recorded; amber-run --self-test says how they differ")
	}
	return err
}

func sameType(a, b *tensor.Tensor) bool {
	return a.DType() == b.DType() && slices.Equal(a.Shape(), b.Shape())
}

func sameBits(a, b *tensor.Tensor) bool { return sameType(a, b) && bytes.Equal(a.Bytes(), b.Bytes()) }

func isClose(got, want *tensor.Tensor) bool {
	isExact := !want.DType().IsFloat() && !want.DType().IsComplex()
	if same := sameBits(got, want); same || isExact || !sameType(got, want) {
		return same
	}
	return slices.EqualFunc(tensor.Values[complex128](got), tensor.Values[complex128](want), func(g, w complex128) bool {
		distance := cmplx.Abs(g - w)
		isNear := !math.IsInf(distance, 0) && distance <= absoluteTolerance+relativeTolerance*cmplx.Abs(w)
		return g == w || isNear || cmplx.IsNaN(g) && cmplx.IsNaN(w)
	})
}

// warm makes a first call, which reads and packs the weights. A model may well refuse made-up inputs.
func (v *Version) warm(ctx context.Context, log *slog.Logger) error {
	inputs, err := madeUp(v.function.Inputs(), nil, 1, nil)
	if err == nil {
		_, err = v.function.Call(ctx, inputs...)
	}
	if errors.Is(err, vm.ErrMemoryLimit) || errors.Is(err, vm.ErrInternal) {
		return fmt.Errorf("first call: %w", err)
	}
	if err != nil {
		log.Warn("not warmed: compile it with --sample", "reason", err)
	}
	return nil
}

// checkRows returns nil if rows give the same bits together as alone, for made-up rows and for those of each sample.
func (v *Version) checkRows(ctx context.Context, samples [][]*tensor.Tensor) error {
	ports := v.function.Inputs()
	for _, port := range slices.Concat(ports, v.function.Outputs()) {
		if len(port.Shape) == 0 || port.Shape[0] != vm.AnySize {
			return fmt.Errorf("the first axis of %s is not one of any size", port)
		}
	}
	const maxSampleRows = 8
	trials := [][][]*tensor.Tensor{v.madeUpRows(ctx, ports, samples)}
	for _, inputs := range samples {
		var rows [][]*tensor.Tensor
		for row := range min(queue.Rows(inputs), maxSampleRows) {
			rows = append(rows, queue.Slice(inputs, row, 1))
		}
		trials = append(trials, rows)
	}
	verdict := errors.New("it refuses made-up inputs, so its rows cannot be tested: compile it with a --sample of several rows")
	for _, rows := range trials {
		if len(rows) < 2 {
			continue
		}
		if verdict = v.compareRows(ctx, rows); verdict != nil {
			break
		}
	}
	return verdict
}

func (v *Version) compareRows(ctx context.Context, rows [][]*tensor.Tensor) error {
	together, err := queue.CallBatch(ctx, v.function.Call, rows)
	for i := 0; i < len(rows) && err == nil; i++ {
		var alone []*tensor.Tensor
		if alone, err = v.function.Call(ctx, rows[i]...); err == nil && !slices.EqualFunc(alone, together[i], sameBits) {
			err = errors.New("it mixes rows: one gives other results in a batch than alone")
		}
	}
	return err
}

// madeUpRows returns single rows that the function accepts, of very different
// magnitudes, since that is what shows a scale or a mean taken over the whole batch.
func (v *Version) madeUpRows(ctx context.Context, ports []vm.Port, samples [][]*tensor.Tensor) (rows [][]*tensor.Tensor) {
	var like []*tensor.Tensor
	if len(samples) > 0 {
		like = samples[0]
	}
	wide := make([]bool, len(ports))
	try := func(magnitude float64) []*tensor.Tensor {
		inputs, err := madeUp(ports, like, magnitude, wide)
		if err == nil {
			_, err = v.function.Call(ctx, inputs...)
		}
		if err != nil || queue.Rows(inputs) == 0 {
			return nil
		}
		return inputs
	}
	const largest = 100
	for i, port := range ports {
		// An index, such as a token's type, may have to stay below 2.
		if wide[i] = port.DType.IsInteger(); wide[i] {
			wide[i] = try(largest) != nil
		}
	}
	for _, magnitude := range []float64{7, 0.3, largest, 1} {
		if inputs := try(magnitude); inputs != nil {
			rows = append(rows, inputs)
		}
	}
	return rows
}

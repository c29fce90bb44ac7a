package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/amber/amber/internal/app/textfile"
	"github.com/amber/amber/internal/format/check"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

var outputExtensions = []string{".npz", ".npy", ".safetensors", ".csv", ".json"}

// outputExtension is .npz for a stream or a device.
func outputExtension(path string) string {
	if extension := filepath.Ext(path); extension != "" {
		return strings.ToLower(extension)
	}
	return ".npz"
}

// writeResults writes them as the path's extension says. An .npz file has their names only if named is set.
func writeResults(ctx context.Context, path string, named bool, ports []vm.Port, results []*tensor.Tensor) error {
	extension := outputExtension(path)
	members := make([]tensor.Member, len(results))
	for i, result := range results {
		members[i].Tensor = result
		if named || extension != ".npz" {
			members[i].Name = ports[i].Name
		}
	}
	return WriteBinary(ctx, path, func(w io.Writer) error {
		switch extension {
		case ".csv":
			return textfile.WriteCSV(w, members)
		case ".json":
			return textfile.WriteJSON(w, members)
		}
		return tensor.Encode(w, tensor.Encoding(extension), members...)
	})
}

// Tolerance is how far results may be from those expected.
type Tolerance struct {
	Floats check.Rule
	// Integers has only what flags have set, so that by default they must be equal.
	Integers check.Rule
}

func compare(tolerance Tolerance, ports []vm.Port, results, expected []*tensor.Tensor) error {
	if len(results) != len(expected) {
		return fmt.Errorf("check failed: expected %s, found %d", Count(len(expected), "result"), len(results))
	}
	var errs []error
	for i, result := range results {
		rule := tolerance.Floats
		if result.DType().IsInteger() {
			rule = tolerance.Integers
			rule.CoversIntegers = true
		}
		if err := rule.Compare(widened(result, expected[i]), expected[i]); err != nil {
			errs = append(errs, fmt.Errorf("check failed: result %d (%s): %w", i, Escape(ports[i].Name), err))
		}
	}
	return errors.Join(errs...)
}

// widened returns a narrow float result as f32, if that is what the reference holds.
// An element that is the reference correctly rounded becomes the reference, as no result could be nearer.
func widened(result, reference *tensor.Tensor) *tensor.Tensor {
	isNarrow := result.DType().IsFloat() && result.DType().Bits() < 32
	if !isNarrow || reference.DType() != tensor.F32 || !slices.Equal(result.Shape(), reference.Shape()) {
		return result
	}
	wide, _ := result.Convert(tensor.F32) // all floats convert
	rounded, _ := reference.Convert(result.DType())
	values, wanted := tensor.Data[float32](wide), tensor.Data[float32](reference)
	for i, nearest := range tensor.Values[float32](rounded) {
		if values[i] == nearest && !math.IsInf(float64(nearest), 0) { // an overflow is not a rounding
			values[i] = wanted[i]
		}
	}
	return wide
}

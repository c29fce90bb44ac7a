// Package frozen holds artifacts of every format version, with their inputs and
// results. They stand for the files that users keep, so they are never regenerated.
//
// Each NAME.bc in a version's folder has a function main, NAME.inputs.npz and
// NAME.results.npz. They were assembled from listings, and their results
// computed with NumPy, SciPy and JAX. `amber dis` shows what they hold.
package frozen

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/amber/amber/internal/format/check"
	"github.com/amber/amber/tensor"
)

//go:embed */*.bc */*.npz
var files embed.FS

// Tolerance is how far a runner's results may be from the recorded ones.
var Tolerance = check.Rule{Relative: 1e-5, Absolute: 1e-6}

// Case is a frozen artifact.
type Case struct {
	// Name starts with the version, as in "1.0/shapes".
	Name            string
	Artifact        []byte
	Inputs, Results []*tensor.Tensor
}

// Cases returns every frozen artifact.
func Cases() ([]Case, error) {
	paths, err := fs.Glob(files, "*/*.bc")
	if err != nil {
		return nil, err
	}
	cases := make([]Case, len(paths))
	for i, path := range paths {
		c := &cases[i]
		c.Name = strings.TrimSuffix(path, ".bc")
		var errs [3]error
		c.Artifact, errs[0] = files.ReadFile(path)
		c.Inputs, errs[1] = readTensors(c.Name + ".inputs.npz")
		c.Results, errs[2] = readTensors(c.Name + ".results.npz")
		if err := errors.Join(errs[:]...); err != nil {
			return nil, err
		}
	}
	return cases, nil
}

// Check compares a runner's results with the recorded ones.
func (c Case) Check(results []*tensor.Tensor) error {
	if len(results) != len(c.Results) {
		return fmt.Errorf("%s: expected %d results, found %d", c.Name, len(c.Results), len(results))
	}
	var errs []error
	for i, result := range results {
		if err := Tolerance.Compare(result, c.Results[i]); err != nil {
			errs = append(errs, fmt.Errorf("%s: result %d: %w", c.Name, i, err))
		}
	}
	return errors.Join(errs...)
}

func readTensors(path string) ([]*tensor.Tensor, error) {
	data, err := files.ReadFile(path)
	if err != nil {
		return nil, err
	}
	members, err := tensor.Decode(data)
	tensors := make([]*tensor.Tensor, len(members))
	for i, member := range members {
		tensors[i] = member.Tensor
	}
	return tensors, err
}

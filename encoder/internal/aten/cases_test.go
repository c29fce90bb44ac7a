package aten_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/encoder/internal/aten"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

var (
	folder = flag.String("cases", "../../../../shared/cases/aten", "a folder of cases, such as the scripts write")
	noOpt  = flag.Bool("no-opt", false, "run the cases op by op")
)

// TestRecordedCases compares with the answers of PyTorch that scripts/fixtures.py recorded.
func TestRecordedCases(t *testing.T) {
	runCases(t, aten.Recorded(t))
}

func TestFolderOfCases(t *testing.T) {
	if _, err := os.Stat(*folder); err != nil {
		t.Skipf("no cases in %s", *folder)
	}
	runCases(t, os.DirFS(*folder))
}

func runCases(t *testing.T, cases fs.FS) {
	found := 0
	require.NoError(t, fs.WalkDir(cases, ".", func(name string, _ fs.DirEntry, err error) error {
		if path.Base(name) == "program.pt2" {
			found++
			t.Run(path.Dir(name), func(t *testing.T) {
				files, err := fs.Sub(cases, path.Dir(name))
				require.NoError(t, err)
				runCase(t, files)
			})
		}
		return err
	}))
	require.NotZero(t, found)
}

type tolerance struct{ RTol, ATol float64 }

func runCase(t *testing.T, files fs.FS) {
	read := func(name string) []byte { return aten.ReadFile(t, files, name) }
	var config struct {
		tolerance
		Error *string
	}
	require.NoError(t, json.Unmarshal(read("case.json"), &config))
	runs, err := fs.Glob(files, "inputs*.npz")
	require.NoError(t, err)
	require.NotEmpty(t, runs)
	program := load(t, read("program.pt2"))
	for _, run := range runs {
		got, err := program.NewSession().Call(t.Context(), "main", tensors(t, read(run))...)
		if config.Error != nil {
			require.ErrorAs(t, err, new(*vm.Trap))
			require.ErrorContains(t, err, *config.Error)
			continue
		}
		require.NoError(t, err)
		want := tensors(t, read(strings.Replace(run, "inputs", "expected", 1)))
		require.Len(t, got, len(want))
		for i := range want {
			if err := config.compare(got[i], want[i]); err != nil {
				t.Errorf("%s: result %d: %v", run, i, err)
			}
		}
	}
}

func load(t *testing.T, archive []byte, options ...vm.Option) *vm.Program {
	module, _, err := encoder.Compile("program.pt2", archive)
	require.NoError(t, err)
	return loadModule(t, module, options...)
}

func loadModule(t *testing.T, module *format.Module, options ...vm.Option) *vm.Program {
	artifact, err := encoder.Encode(module, encoder.Options{})
	require.NoError(t, err)
	if *noOpt {
		options = append(options, vm.WithoutOptimization())
	}
	program, err := vm.Load(artifact, options...)
	require.NoError(t, err)
	t.Cleanup(func() { program.Close() })
	return program
}

func tensors(t *testing.T, npz []byte) []*tensor.Tensor {
	members, err := tensor.Decode(npz)
	require.NoError(t, err)
	var list []*tensor.Tensor
	for _, member := range members {
		list = append(list, member.Tensor)
	}
	return list
}

func (tol tolerance) compare(got, want *tensor.Tensor) error {
	if got.DType() != want.DType() || fmt.Sprint(got.Shape()) != fmt.Sprint(want.Shape()) {
		return fmt.Errorf("expected %s%v, found %s%v", want.DType(), want.Shape(), got.DType(), got.Shape())
	}
	part := scalar.Part(want.DType())
	for i := range len(want.Bytes()) / part.Size() {
		gotBits, wantBits := scalar.Get(part, got.Bytes(), i), scalar.Get(part, want.Bytes(), i)
		g, w := scalar.Float(part, gotBits), scalar.Float(part, wantBits)
		near := math.IsNaN(g) && math.IsNaN(w) || !math.IsInf(w, 0) && math.Abs(g-w) <= tol.ATol+tol.RTol*math.Abs(w)
		if gotBits != wantBits && (!part.IsFloat() || !near) {
			return fmt.Errorf("element %d of %v: expected %v, found %v", i, want.Shape(), w, g)
		}
	}
	return nil
}

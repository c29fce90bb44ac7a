package campaign

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/amber/amber/decoder"
	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/fuzz/internal/frozen"
	"github.com/amber/amber/fuzz/internal/generate"
	"github.com/amber/amber/fuzz/internal/harness"
	"github.com/amber/amber/fuzz/internal/mutate"
	"github.com/amber/amber/fuzz/internal/shrink"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/wire"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// What a damaged program may use. One that ignores them runs into the harness's limits, which is a finding.
const (
	callTime   = 50 * time.Millisecond
	callMemory = 64 << 20
	inputBytes = 4 << 20
)

// Decoder returns the campaign that damages artifacts.
func Decoder() (harness.Campaign, error) {
	cases, err := frozen.Cases()
	return damagedArtifacts{cases}, err
}

type damagedArtifacts struct{ frozen []frozen.Case }

func (d damagedArtifacts) Generate(r *rand.Rand, _ int) []byte {
	if r.IntN(10) == 0 {
		return mutate.Artifact(r, d.frozen[r.IntN(len(d.frozen))].Artifact)
	}
	m, structural := generate.Program(r, generate.Options{Small: true}), r.IntN(2) == 0
	if structural {
		mutate.Module(r, m)
	}
	if structural || r.IntN(2) == 0 {
		m.Samples = nil
	}
	artifact, err := encoder.Encode(bridge.Seal(m), encoder.Options{Compress: r.IntN(8) == 0, Strip: r.IntN(2) == 0})
	if err != nil || structural {
		return artifact
	}
	return mutate.Artifact(r, artifact)
}

func (damagedArtifacts) Shrink(data []byte, failure string, fails func([]byte) bool) []byte {
	if strings.Contains(failure, "/amber/vm") { // it got as far as running, so it is safe to decode
		if smaller := shrinkAsProgram(data, fails); smaller != nil {
			return smaller
		}
	}
	container, ok := mutate.Split(data)
	if !ok {
		return shrink.Bytes(data, fails)
	}
	for i := range container.Sections {
		s := &container.Sections[i]
		s.Replace(shrink.Bytes(s.Bytes, func(content []byte) bool {
			s.Replace(content)
			candidate := container.Join()
			if !fails(candidate) {
				return false
			}
			data = candidate
			return true
		}))
	}
	return data
}

// shrinkAsProgram returns nil if the failure does not survive the way through assembly.
func shrinkAsProgram(artifact []byte, fails func([]byte) bool) []byte {
	write := func(text []byte) []byte {
		module, _, err := encoder.Compile("", text)
		if err != nil {
			return nil
		}
		artifact, _ := encoder.Encode(module, encoder.Options{Strip: true}) // nil is refused cleanly, and so not kept
		return artifact
	}
	var text bytes.Buffer
	module, err := decoder.Decode(artifact)
	if err != nil || asm.Print(&text, asm.Listing{Module: bridge.IR(module)}) != nil || !fails(write(text.Bytes())) {
		return nil
	}
	return write(shrink.Program(text.Bytes(), func(text []byte) bool { return fails(write(text)) }))
}

func (damagedArtifacts) Check(data []byte, report *harness.Report) error {
	file, err := decoder.Read(data, format.Current())
	if err != nil {
		report.Count("refused")
		return nil
	}
	if file.Verify() == nil && len(data) < 2000 && wire.Checksum(data)%64 == 0 {
		report.Count("flipped at every bit and cut at every byte")
		if err := damageEverywhere(data, file.Module); err != nil {
			return err
		}
	}
	// A damaged constant is refused when it is read, so these may fail.
	_ = asm.Print(io.Discard, asm.Listing{Module: bridge.IR(file.Module)})
	if again, err := encoder.Encode(file.Module, encoder.Options{}); err == nil {
		if _, err := decoder.Decode(again); err != nil {
			return fmt.Errorf("an accepted artifact is refused once it is written again\n%w", err)
		}
	}
	return runSafely(data, file.Module, report)
}

// damageEverywhere demands that damage without repaired checksums is refused or changes nothing.
func damageEverywhere(data []byte, module *format.Module) error {
	want, _ := encoder.Encode(module, encoder.Options{})
	harmless := func(damaged []byte) bool {
		module, err := decoder.Decode(damaged)
		if err != nil {
			return true
		}
		got, err := encoder.Encode(module, encoder.Options{})
		return err != nil || bytes.Equal(got, want)
	}
	flipped := slices.Clone(data)
	for bit := range 8 * len(data) {
		flipped[bit/8] ^= 1 << (bit % 8)
		if !harmless(flipped) || bit%8 == 0 && !harmless(data[:bit/8]) {
			return fmt.Errorf("a flipped bit or a cut changes the program unnoticed\nbyte %d, bit %d", bit/8, bit%8)
		}
		flipped[bit/8] = data[bit/8]
	}
	return nil
}

// runSafely calls a few functions of an artifact, which may fail in any way but as a bug.
func runSafely(artifact []byte, module *format.Module, report *harness.Report) error {
	r := rand.New(rand.NewPCG(0, 0))
	report.Ops = opsOf(module)
	var failure error
	for _, options := range [][]vm.Option{{vm.WithThreads(2)}, {vm.WithoutOptimization()}} {
		loaded, err := load(artifact, append(options, vm.WithMemoryLimit(callMemory))...)
		if err != nil {
			return fmt.Errorf("the runner refuses what the decoder or the compiler accepts\n%w", err)
		}
		defer loaded.Close()
		for _, f := range loaded.Funcs()[:min(len(loaded.Funcs()), 3)] {
			ctx, cancel := context.WithTimeout(context.Background(), callTime)
			_, failure = f.Call(ctx, inputsFor(r, f)...)
			cancel()
			if errors.Is(failure, vm.ErrInternal) {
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

package campaign

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/amber/amber/decoder"
	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/fuzz/internal/frozen"
	"github.com/amber/amber/fuzz/internal/generate"
	"github.com/amber/amber/fuzz/internal/harness"
	"github.com/amber/amber/fuzz/internal/mutate"
	"github.com/amber/amber/fuzz/internal/shrink"
	"github.com/amber/amber/internal/base/filekind"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/wire"
)

// Decoder returns the campaign that damages artifacts: generated ones, frozen ones, and those in the folders.
func Decoder(folders []string) harness.Campaign { return &damagedArtifacts{folders: folders} }

type damagedArtifacts struct {
	folders        []string
	frozen, corpus [][]byte
	// originals holds the *original that each job used last.
	originals sync.Pool
}

// Making an artifact takes far longer than refusing one, so a family of consecutive cases shares its original.
const familySize = 128

type original struct {
	seed     uint64
	family   int
	artifact []byte
}

func (d *damagedArtifacts) Prepare(warn func(string)) error {
	cases, err := frozen.Cases()
	if err != nil {
		return err
	}
	for _, c := range cases {
		d.frozen = append(d.frozen, c.Artifact)
	}
	return walk(d.folders, func(path string, read reader) {
		data, err := read()
		if err != nil {
			warn(fmt.Sprintf("%s is left out: %v", path, err))
		} else if flat, ok := mutate.FromGoCorpus(data); ok {
			d.corpus = append(d.corpus, mutate.Unflatten(flat))
		} else if filekind.Of(data) == filekind.Artifact {
			d.corpus = append(d.corpus, data)
		} else {
			warn(path + " is left out: it is no artifact")
		}
	})
}

// Generate starts with the corpus as it is.
func (d *damagedArtifacts) Generate(seed uint64, index int) []byte {
	if index < len(d.corpus) {
		return d.corpus[index]
	}
	o, _ := d.originals.Get().(*original)
	if family := index / familySize; o == nil || o.seed != seed || o.family != family {
		o = &original{seed, family, d.original(harness.Rand(seed, ^family))}
	}
	defer d.originals.Put(o)
	r := harness.Rand(seed, index)
	if r.IntN(structuralOneIn) == 0 {
		if artifact := withChangedProgram(r, o.artifact); artifact != nil {
			return artifact
		}
	}
	return mutate.Artifact(r, o.artifact)
}

// Most changes to a program's attributes and types leave one that runs, which costs as much as dozens of refusals.
const structuralOneIn = 24

func (d *damagedArtifacts) original(r *rand.Rand) []byte {
	switch {
	case len(d.corpus) > 0 && r.IntN(2) == 0:
		return d.corpus[r.IntN(len(d.corpus))]
	case r.IntN(64) == 0:
		return d.frozen[r.IntN(len(d.frozen))]
	}
	// A short program lets a change fall on each of its parts in turn, and is quick to run.
	candidates := [][]byte{generate.Artifact(r), generate.Artifact(r), generate.Artifact(r)}
	return slices.MinFunc(candidates, func(a, b []byte) int { return len(a) - len(b) })
}

// withChangedProgram returns nil if the artifact cannot be read, or its change not written.
func withChangedProgram(r *rand.Rand, artifact []byte) []byte {
	module, err := decoder.Decode(artifact)
	if err != nil || len(bridge.IR(module).Funcs) == 0 {
		return nil
	}
	m := bridge.IR(module)
	m.Samples = nil
	mutate.Module(r, m)
	artifact, _ = encoder.Encode(module, encoder.Options{Strip: true})
	return artifact
}

func (*damagedArtifacts) Shrink(ctx context.Context, data []byte, failure string, fails func([]byte) bool) []byte {
	if strings.Contains(failure, "/amber/vm") { // it got as far as running, so it is safe to decode
		if smaller := shrinkAsProgram(ctx, data, fails); smaller != nil {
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
func shrinkAsProgram(ctx context.Context, artifact []byte, fails func([]byte) bool) []byte {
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
	return write(shrink.Program(ctx, text.Bytes(), func(text []byte) bool { return fails(write(text)) }))
}

func (*damagedArtifacts) Check(data []byte, report *harness.Report) error {
	file, err := decoder.Read(data, format.Current())
	if isInternal(err) {
		return fmt.Errorf("the decoder recovered from a panic\n%w", err)
	} else if err != nil {
		report.Count("refused")
		return nil
	}
	if len(data) < 2000 && wire.Checksum(data)%256 == 0 && file.Verify() == nil {
		report.Count("flipped at every bit and cut at every byte")
		if err := damageEverywhere(data, file.Module); err != nil {
			return err
		}
	}
	// A damaged constant is refused when it is read, so these may fail.
	if err := file.Verify(); isInternal(err) {
		return fmt.Errorf("the decoder recovered from a panic\n%w", err)
	}
	_ = asm.Print(io.Discard, asm.Listing{Module: bridge.IR(file.Module)})
	if again, err := encoder.Encode(file.Module, encoder.Options{}); err == nil {
		if _, err := decoder.Decode(again); err != nil {
			return fmt.Errorf("an accepted artifact is refused once it is written again\n%w", err)
		}
	}
	return runSafely(data, file.Module, 5*time.Millisecond, report)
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

package campaign

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/amber/amber/decoder"
	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/fuzz/internal/frozen"
	"github.com/amber/amber/fuzz/internal/generate"
	"github.com/amber/amber/fuzz/internal/harness"
	"github.com/amber/amber/fuzz/internal/mutate"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/wire"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// Compat returns the campaign that gives every writer's files to every reader:
// this release's decoder posing as each version, and the real runners at the paths.
func Compat(paths []string) (_ harness.Campaign, err error) {
	c := &compat{generated: generated{generate.Options{Small: true, Portable: true}}, runners: make([]*runner, len(paths))}
	for i, path := range paths {
		if c.runners[i], err = findRunner(path); err != nil {
			return nil, err
		}
	}
	c.frozen, err = frozen.Cases()
	return c, err
}

type compat struct {
	generated
	frozen  []frozen.Case
	runners []*runner
}

const runnerFlag = "--runner"

// caseOf returns the text that stands for a frozen artifact.
func caseOf(f frozen.Case) string { return fmt.Sprintf("meta \"frozen artifact\" %q", f.Name) }

// Generate starts with the frozen artifacts, which stand for the writers of the past.
func (c *compat) Generate(seed uint64, index int) []byte {
	if index < len(c.frozen) {
		return []byte(caseOf(c.frozen[index]) + "\n")
	}
	return c.generated.Generate(seed, index)
}

func (c *compat) Shrink(ctx context.Context, text []byte, failure string, fails func([]byte) bool) []byte {
	text = c.generated.Shrink(ctx, text, failure, fails)
	if strings.HasPrefix(failure, runnerPrefix) {
		return needing(runnerFlag, text)
	}
	return text
}

func (c *compat) Check(data []byte, report *harness.Report) error {
	given := ""
	if len(c.runners) > 0 {
		given = runnerFlag
	}
	data, err := withoutMark(data, given)
	if err != nil {
		return err
	}
	for _, f := range c.frozen {
		if string(bytes.TrimSpace(data)) == caseOf(f) {
			report.Count("frozen artifact")
			return c.checkFrozen(f, report)
		}
	}
	return c.checkGenerated(data, report)
}

func (c *compat) checkGenerated(data []byte, report *harness.Report) error {
	p, err := assemble(data, report)
	if err != nil {
		return err
	}
	plain, err := p.run(keeping, vm.WithoutOptimization())
	if err != nil {
		return err
	}
	r := rand.New(rand.NewPCG(uint64(len(data)), 0))
	meaning, oldest := newestForm(p.module), true
	for _, target := range format.Versions() {
		written := *p
		written.artifact, err = encoder.Encode(p.module, encoder.Options{Target: target, Compress: r.IntN(2) == 0, Strip: r.IntN(2) == 0})
		if need := (*ir.Need)(nil); errors.As(err, &need) && need.Version > ir.Version(target) {
			report.Count("writer ", target, " names a later version")
			continue
		} else if err != nil {
			return fmt.Errorf("writer %s fails\n%w", target, err)
		}
		if version := versionOf(written.artifact); version > target || oldest != (version == target) {
			return fmt.Errorf("writer %s does not write the oldest version that fits\nfound %s", target, version)
		}
		if written.artifact, err = withAdditions(r, written.artifact); err != nil {
			return err
		}
		if err := c.checkReaders(written.artifact, target, meaning, report); err != nil {
			return err
		}
		got, err := written.run(keeping, vm.WithoutOptimization())
		if err != nil {
			return err
		}
		if got.trap != "" && plain.trap != "" {
			got.trap = plain.trap // stripping takes names out of it
		}
		if err := compare(got, plain, exact); err != nil {
			return fmt.Errorf("the results change with the writer's options\n%w", err)
		}
		if oldest { // later writers give the same code
			isClose := func(got outcome) error { return p.withinRounding(got, plain, approximated) }
			if err := c.checkRunners(&written, plain, isClose); err != nil {
				return err
			}
		}
		oldest = false
	}
	if oldest {
		return errors.New("no writer takes a valid program")
	}
	return nil
}

func (c *compat) checkFrozen(f frozen.Case, report *harness.Report) error {
	p := &program{artifact: f.Artifact, calls: [][]*tensor.Tensor{f.Inputs}, report: report}
	got, err := p.run(keeping)
	if err != nil {
		return err
	}
	if err := f.Check(got.results); err != nil {
		return fmt.Errorf("a frozen artifact gives other results\n%s %w", got.trap, err)
	}
	return c.checkRunners(p, outcome{results: f.Results}, func(got outcome) error {
		if got.trap != "" {
			return fmt.Errorf("%s: expected %d results, got %s", f.Name, len(f.Results), got.trap)
		}
		return f.Check(got.results)
	})
}

// storedOps returns the ops of a sound artifact.
func storedOps(artifact []byte) []ir.Op {
	module, err := decoder.Decode(artifact)
	if err != nil {
		return nil
	}
	return opsOf(module)
}

func versionOf(artifact []byte) format.Version {
	container, _ := mutate.Split(artifact)
	return format.Version(ir.VersionOf(container.Header.Major, container.Header.Minor))
}

// newestForm describes a module's code with each op upgraded as far as it goes, which no downgrade may change.
func newestForm(module *format.Module) string {
	m := bridge.IR(module)
	listing, err := asm.Parse("", []byte(asm.String(&ir.Module{Funcs: m.Live(), Variables: m.Variables}))) // a copy
	if err != nil {
		return err.Error()
	}
	for _, v := range listing.Variables {
		v.Name = ""
	}
	for _, f := range listing.Funcs {
		f.Name, f.Loc = "", nil
		for in := range f.Body.All() {
			in.Loc = nil
			for _, s := range slices.Backward(ir.Successions) {
				if in.Op == s.Old {
					in.Op, in.Attrs = s.New, s.Upgrade(in)
				}
			}
		}
	}
	return asm.String(listing.Module)
}

// withAdditions adds what a later writer may without a new version: an optional section, and a key of metadata.
func withAdditions(r *rand.Rand, artifact []byte) ([]byte, error) {
	container, _ := mutate.Split(artifact)
	for i := range container.Sections {
		if s := &container.Sections[i]; s.ID == wire.Metadata && s.Codec == wire.Raw {
			value, err := msgpack.Marshal([]any{1.5, nil, map[string]any{"bytes": []byte{1}}, r.Int64()})
			if err != nil {
				return nil, err
			}
			s.Replace(slices.Concat([]byte{s.Bytes[0] + 1}, s.Bytes[1:], []byte("\xa5later"), value)) // a small map's first byte counts its keys
		}
	}
	return withUnknownSection(r, container, wire.Optional), nil
}

func withUnknownSection(r *rand.Rand, container mutate.Container, flags wire.Flags) []byte {
	s := mutate.Section{Entry: wire.Entry{ID: wire.ID{'n', 'e', 'w', byte(r.Uint32())}, Flags: flags | wire.Flags(r.IntN(8))&^wire.Optional, Codec: wire.Codec(r.IntN(7))}}
	s.Replace(make([]byte, r.IntN(100)))
	container.Sections = slices.Insert(slices.Clone(container.Sections), r.IntN(len(container.Sections)+1), s)
	return container.Join()
}

func (c *compat) checkReaders(artifact []byte, writer format.Version, meaning string, report *harness.Report) error {
	container, _ := mutate.Split(artifact)
	demanding := withUnknownSection(rand.New(rand.NewPCG(uint64(len(artifact)), 0)), container, 0)
	needs := versionOf(artifact)
	for _, reader := range format.Versions() {
		pair := fmt.Sprintf("writer %s, reader %s", writer, reader)
		file, err := decoder.Read(artifact, reader)
		var refusal *decoder.VersionError
		switch {
		case reader < needs && errors.As(err, &refusal) && refusal.Needs == needs:
			report.Count(pair, ": names the version")
		case reader < needs:
			return errors.Join(fmt.Errorf("%s: expected a refusal that names %s", pair, needs), err)
		case err != nil:
			return fmt.Errorf("%s: a file that it knows is refused\n%w", pair, err)
		case file.Verify() != nil:
			return fmt.Errorf("%s: a sound file does not verify\n%w", pair, file.Verify())
		case newestForm(file.Module) != meaning:
			return fmt.Errorf("%s: the program has changed\nexpected\n%s\nfound\n%s", pair, meaning, newestForm(file.Module))
		default:
			report.Count(pair, ": reads")
		}
		if _, err := decoder.Read(demanding, reader); err == nil {
			return fmt.Errorf("%s: an unknown required section is skipped", pair)
		}
	}
	return nil
}

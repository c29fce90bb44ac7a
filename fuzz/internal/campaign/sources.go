package campaign

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/fuzz/internal/generate"
	"github.com/amber/amber/fuzz/internal/harness"
	"github.com/amber/amber/fuzz/internal/hlo"
	"github.com/amber/amber/fuzz/internal/mutate"
	"github.com/amber/amber/fuzz/internal/shrink"
	"github.com/amber/amber/internal/base/filekind"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/tensor"
)

// Sources returns the campaign that damages what importers and tensor readers take:
// generated files, and those in the folders that have at most so many bytes. More readers may be given.
func Sources(folders []string, maxFile int64, more ...Reader) harness.Campaign {
	readers := append([]Reader{shardReader(), sessionReader(), tokenizerReader()}, more...)
	return &damagedSources{folders: folders, maxFile: maxFile, readers: readers}
}

type damagedSources struct {
	folders []string
	maxFile int64
	readers []Reader
	// seeds holds a list for each reader, so that each gets an equal share of the cases.
	seeds [][][]byte
}

// readerOf names what reads a file.
func (s *damagedSources) readerOf(data []byte) string {
	if r, _ := s.named(data); r != nil {
		return r.Name
	}
	switch filekind.Of(data) {
	case filekind.Text:
		for _, dialect := range []string{"tosa", "vhlo", "stablehlo", "mhlo"} {
			if bytes.Contains(data, []byte(dialect+".")) {
				return dialect + " text"
			}
		}
	case filekind.Assembly:
		return "assembly"
	case filekind.MLIRBytecode:
		return "bytecode"
	case filekind.JAXExport:
		return "jaxexport"
	case filekind.PT2:
		return "pt2"
	case filekind.NPY, filekind.NPZ, filekind.Safetensors:
		return "tensors"
	case filekind.ONNX:
		return "onnx"
	case filekind.Flax:
		return "flax"
	}
	return "unknown"
}

func (s *damagedSources) Prepare(warn func(string)) error {
	byReader := map[string][][]byte{}
	add := func(seed []byte) {
		reader := s.readerOf(seed)
		if bytes.Contains(seed, []byte("/weights/weight_")) { // few archives have any, so they get a share of their own
			reader += " with weights"
		}
		if reader != "unknown" {
			byReader[reader] = append(byReader[reader], seed)
		}
	}
	c := corpus{maxFile: s.maxFile, add: add, warn: warn}
	if err := walk(s.folders, c.read); err != nil {
		return err
	}
	if len(byReader) == 0 {
		warn(fmt.Sprintf("there is no source or tensor file in %q, so only generated ones are damaged", s.folders))
	}
	s.generateSeeds(add)
	for _, reader := range slices.Sorted(maps.Keys(byReader)) {
		s.seeds = append(s.seeds, byReader[reader])
	}
	return nil
}

func (s *damagedSources) generateSeeds(add func([]byte)) {
	for _, r := range s.readers {
		for _, seed := range r.Seeds {
			add([]byte(r.tag() + seed))
		}
	}
	encodings := []tensor.Encoding{tensor.NPY, tensor.NPZ, tensor.Safetensors}
	for i := range 300 {
		m := generate.Program(harness.Rand(0, i), generate.Options{Small: true, StableHLO: i%2 == 0})
		if i%2 == 0 {
			add([]byte(hlo.Print(m)))
			continue
		}
		add([]byte(asm.String(m)))
		var file bytes.Buffer
		if tensor.Encode(&file, encodings[i%3], tensor.Member{Tensor: m.Samples[0].Inputs[0]}) == nil { // not every encoding has every type
			add(file.Bytes())
		}
	}
}

func (s *damagedSources) Generate(seed uint64, index int) []byte {
	r := harness.Rand(seed, index)
	seeds := s.seeds[r.IntN(len(s.seeds))]
	reader, data := s.named(seeds[r.IntN(len(seeds))])
	_, donor := s.named(seeds[r.IntN(len(seeds))])
	switch {
	case reader == nil:
		return damage(r, data, donor)
	case reader.IsProtobuf && r.IntN(4) > 0:
		return slices.Concat([]byte(reader.tag()), mutate.Protobuf(r, data, donor))
	}
	return slices.Concat([]byte(reader.tag()), damage(r, data, donor))
}

func damage(r *rand.Rand, data, donor []byte) []byte {
	switch kind, members := filekind.Of(data), mutate.Unzip(data); {
	case r.IntN(16) == 0:
	case kind == filekind.ONNX: // first, since one with an archive in its metadata unzips too
		return mutate.Protobuf(r, data, donor)
	case len(members) > 0:
		// Most members of a .pt2 archive are elements, or of no consequence.
		isGraph := func(m mutate.Member) bool { return strings.Contains(m.Name, "models/") }
		isWeights := func(m mutate.Member) bool { return strings.HasSuffix(m.Name, "weights_config.json") }
		i, donors := r.IntN(len(members)), mutate.Unzip(donor)
		if config := slices.IndexFunc(members, isWeights); config >= 0 && r.IntN(2) == 0 {
			i = config
		}
		if graph := slices.IndexFunc(members, isGraph); graph >= 0 && r.IntN(3) > 0 {
			i = graph
		}
		if graph := slices.IndexFunc(donors, isGraph); graph >= 0 {
			donor = donors[graph].Content
		}
		members[i].Content = damage(r, members[i].Content, donor)
		return mutate.Zip(members)
	case isText(kind):
		return mutate.Text(r, data, donor)
	case (kind == filekind.NPY || kind == filekind.Safetensors) && len(data) > 10:
		return damageHeader(r, data, donor)
	}
	return mutate.Bytes(r, data)
}

func isText(kind filekind.Kind) bool {
	return kind == filekind.Text || kind == filekind.Assembly || kind == filekind.ShardIndex
}

// damageHeader changes the text at the start of an .npy or .safetensors file, and repairs its length.
func damageHeader(r *rand.Rand, data, donor []byte) []byte {
	at, start := 0, 8
	if bytes.HasPrefix(data, []byte("\x93NUMPY")) {
		at, start = 8, 10
	}
	end := min(start+int(binary.LittleEndian.Uint16(data[at:])), len(data))
	header := mutate.Text(r, data[start:end], donor[:min(len(donor), 128)])
	data = slices.Concat(data[:start], header, data[end:])
	binary.LittleEndian.PutUint16(data[at:], uint16(len(header)))
	return data
}

func (*damagedSources) Shrink(_ context.Context, data []byte, _ string, fails func([]byte) bool) []byte {
	if isText(filekind.Of(data)) {
		return shrink.Text(data, fails)
	}
	members := mutate.Unzip(data)
	if members == nil || !fails(mutate.Zip(members)) {
		return shrink.Bytes(data, fails)
	}
	for i := range members {
		m := &members[i]
		m.Content = shrink.Bytes(m.Content, func(content []byte) bool {
			m.Content = content
			return fails(mutate.Zip(members))
		})
	}
	return mutate.Zip(members)
}

func (s *damagedSources) Check(data []byte, report *harness.Report) error {
	reader := s.readerOf(data)
	report.Count("read as ", reader)
	tensors, err := s.readTensors(data)
	if err == nil || len(tensors) > 0 && !isInternal(err) {
		for _, t := range tensors {
			_ = t.String() // printing walks the shape and the elements
		}
		report.Count("decoded ", reader)
		return nil
	}
	if !isInternal(err) {
		var module *format.Module
		var artifact []byte
		if module, artifact, err = compile(data); err == nil {
			return runSafely(artifact, module, 50*time.Millisecond, report)
		}
	}
	if isInternal(err) {
		return fmt.Errorf("the reader of %s recovered from a panic\n%w", reader, err)
	}
	report.Count("refused")
	return nil
}

func (s *damagedSources) readTensors(data []byte) ([]*tensor.Tensor, error) {
	if r, rest := s.named(data); r != nil {
		return r.Read(rest)
	}
	return tensorsOf(tensor.Decode(data))
}

func compile(source []byte) (*format.Module, []byte, error) {
	module, _, err := encoder.Compile("case", source)
	if err != nil {
		return nil, nil, err
	}
	artifact, err := encoder.Encode(module, encoder.Options{Strip: true})
	return module, artifact, err
}

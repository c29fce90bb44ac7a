package campaign

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/fuzz/internal/generate"
	"github.com/amber/amber/fuzz/internal/harness"
	"github.com/amber/amber/fuzz/internal/hlo"
	"github.com/amber/amber/fuzz/internal/mutate"
	"github.com/amber/amber/fuzz/internal/shrink"
	"github.com/amber/amber/internal/base/filekind"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/tensor"
)

// maxSeed keeps out files that are mostly weights.
const maxSeed = 256 << 10

// Sources returns the campaign that damages what importers and tensor readers take:
// the files in the folders, and generated ones.
func Sources(folders []string) (harness.Campaign, error) {
	for _, folder := range folders {
		if _, err := os.ReadDir(folder); err != nil {
			return nil, err
		}
	}
	return &damagedSources{folders: folders}, nil
}

type damagedSources struct {
	folders []string
	// seeds holds a list for each reader, so that each gets an equal share of the cases.
	seeds [][][]byte
}

// readerOf names what reads a file.
func readerOf(data []byte) string {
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
	}
	return "unknown"
}

var splitMarker = regexp.MustCompile(`(?m)^// -----.*$`)

// seedsIn returns the files, or the modules of a test file, that a file holds. It reads only what may hold some.
func seedsIn(name string, read func() ([]byte, error)) (seeds [][]byte) {
	switch filepath.Ext(name) {
	case ".mlirbc", ".jaxexport", ".pt2", ".amber", ".npy", ".npz", ".safetensors":
		data, _ := read()
		return [][]byte{data}
	case ".mlir":
		data, _ := read()
		for _, chunk := range splitMarker.Split(string(data), -1) {
			seeds = append(seeds, []byte(chunk))
		}
	case ".zip":
		data, _ := read()
		for _, m := range mutate.Unzip(data) {
			seeds = append(seeds, seedsIn(m.Name, func() ([]byte, error) { return m.Content, nil })...)
		}
	case ".gz":
		return seedsIn(strings.TrimSuffix(name, ".gz"), func() ([]byte, error) {
			data, _ := read()
			reader, err := gzip.NewReader(bytes.NewReader(data))
			if err != nil {
				return nil, err
			}
			return io.ReadAll(reader)
		})
	}
	return seeds
}

func (s *damagedSources) readSeeds() {
	byReader := map[string][][]byte{}
	add := func(seeds ...[]byte) {
		for _, seed := range seeds {
			if reader := readerOf(seed); reader != "unknown" && len(seed) <= maxSeed {
				if bytes.Contains(seed, []byte("/weights/weight_")) { // few archives have any, so they get a share of their own
					reader += " with weights"
				}
				byReader[reader] = append(byReader[reader], seed)
			}
		}
	}
	for _, folder := range s.folders {
		// What cannot be read is left out: the folder itself has been checked.
		_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
			add(seedsIn(path, func() ([]byte, error) { return os.ReadFile(path) })...)
			return nil
		})
	}
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		m := generate.Program(r, generate.Options{Small: true, StableHLO: seed%2 == 0})
		if seed%2 == 0 {
			add([]byte(hlo.Print(m)))
			continue
		}
		var file bytes.Buffer
		_ = tensor.Encode(&file, []tensor.Encoding{tensor.NPY, tensor.NPZ, tensor.Safetensors}[seed%3], tensor.Member{Tensor: m.Samples[0].Inputs[0]}) // not every encoding has every type
		add([]byte(asm.String(m)), file.Bytes())
	}
	for _, reader := range slices.Sorted(maps.Keys(byReader)) {
		s.seeds = append(s.seeds, byReader[reader])
	}
}

func (s *damagedSources) Generate(r *rand.Rand, _ int) []byte {
	if s.seeds == nil {
		s.readSeeds()
	}
	seeds := s.seeds[r.IntN(len(s.seeds))]
	return damage(r, seeds[r.IntN(len(seeds))], seeds[r.IntN(len(seeds))])
}

func damage(r *rand.Rand, data, donor []byte) []byte {
	switch kind, members := filekind.Of(data), mutate.Unzip(data); {
	case r.IntN(16) == 0:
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
	case kind == filekind.Text || kind == filekind.Assembly:
		return mutate.Text(r, data, donor)
	case (kind == filekind.NPY || kind == filekind.Safetensors) && len(data) > 10:
		return damageHeader(r, data, donor)
	}
	return mutate.Bytes(r, data)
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

func (*damagedSources) Shrink(data []byte, _ string, fails func([]byte) bool) []byte {
	if kind := filekind.Of(data); kind == filekind.Text || kind == filekind.Assembly {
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

func (*damagedSources) Check(data []byte, report *harness.Report) error {
	reader := readerOf(data)
	report.Count("read as ", reader)
	if members, err := tensor.Decode(data); err == nil {
		for _, m := range members {
			_ = m.Tensor.String() // printing walks the shape and the elements
		}
		report.Count("decoded")
		return nil
	}
	module, _, err := encoder.Compile("case", data)
	var artifact []byte
	if err == nil {
		artifact, err = encoder.Encode(module, encoder.Options{Strip: true})
	}
	if err == nil {
		return runSafely(artifact, module, report)
	}
	if strings.Contains(err.Error(), "internal error") || strings.Contains(err.Error(), "runtime error") {
		return fmt.Errorf("the reader of %s recovered from a panic\n%w", reader, err)
	}
	report.Count("refused")
	return nil
}

package frozen_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/decoder"
	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/fuzz/internal/frozen"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/check"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

func each(t *testing.T, test func(t *testing.T, c frozen.Case, file *decoder.File)) {
	cases, err := frozen.Cases()
	require.NoError(t, err)
	require.NotEmpty(t, cases)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			file, err := decoder.Read(c.Artifact, format.Current())
			require.NoError(t, err)
			test(t, c, file)
		})
	}
}

func TestFrozenArtifactsGiveTheirResults(t *testing.T) {
	each(t, func(t *testing.T, c frozen.Case, file *decoder.File) {
		require.NoError(t, file.Verify())
		assert.True(t, strings.HasPrefix(c.Name, file.Version.String()+"/"), "it has version %s", file.Version)
		for name, option := range map[string]vm.Option{"default": vm.WithThreads(0), "portable": vm.WithISA("portable"), "op by op": vm.WithoutOptimization()} {
			options := []vm.Option{option}
			for name, call := range check.Calls() {
				options = append(options, vm.WithHostFunc(name, call))
			}
			program, err := vm.Load(c.Artifact, options...)
			require.NoError(t, err)
			results, err := program.Call(t.Context(), "main", c.Inputs...)
			require.NoError(t, err, name)
			assert.NoError(t, c.Check(results), name)
			assert.NoError(t, program.Close())
		}
	})
}

func TestRewritingKeepsVersionAndDigest(t *testing.T) {
	each(t, func(t *testing.T, _ frozen.Case, file *decoder.File) {
		artifact, err := encoder.Encode(file.Module, encoder.Options{})
		require.NoError(t, err)
		rewritten, err := decoder.Read(artifact, file.Version)
		require.NoError(t, err)
		assert.Equal(t, file.Digest, rewritten.Digest)
	})
}

func TestFrozenArtifactsCoverTheFormat(t *testing.T) {
	used := map[string]bool{}
	each(t, func(t *testing.T, c frozen.Case, file *decoder.File) {
		for _, s := range file.Sections {
			used[fmt.Sprint("section ", s.Name, " skipped ", s.Skipped)] = true
		}
		for _, codec := range readBySpec(t, c.Artifact).codecs {
			used[fmt.Sprint("codec ", codec)] = true
		}
		for _, f := range bridge.IR(file.Module).Funcs {
			for in := range f.Body.All() {
				op, attrs := in.Downgraded(ir.Version(file.Version))
				used["op "+op.String()] = true
				for _, v := range in.Results {
					used["type "+v.DType.String()] = true
				}
				for _, field := range ir.Fields(attrs) {
					if enum, ok := field.Ptr.(ir.Enum); ok {
						used[fmt.Sprintf("%T %s", enum, enum.Names()[field.EnumValue().Uint()])] = true
					}
				}
			}
		}
	})

	used["*ir.Overflow wrap"] = true // the writer downgrades it, so no artifact has it

	wanted := []string{"section note skipped true", "type opaque"}
	for _, name := range []string{"CODE", "META", "LOCS", "SMPL", "CHNK", "DATA"} {
		wanted = append(wanted, "section "+name+" skipped false")
	}
	for codec := range 5 {
		wanted = append(wanted, fmt.Sprint("codec ", codec))
	}
	for dtype := tensor.Bool; dtype.Bits() > 0; dtype++ {
		wanted = append(wanted, "type "+dtype.String())
	}
	for _, op := range ir.Ops() {
		wanted = append(wanted, "op "+op.String())
		for _, field := range ir.Fields(op.NewAttrs()) {
			if enum, ok := field.Ptr.(ir.Enum); ok {
				for _, name := range enum.Names() {
					wanted = append(wanted, fmt.Sprintf("%T %s", enum, name))
				}
			}
		}
	}
	for _, feature := range wanted {
		assert.True(t, used[feature], "no frozen artifact has %s", feature)
	}
}

func TestAReaderWrittenFromTheSpecAgrees(t *testing.T) {
	each(t, func(t *testing.T, c frozen.Case, file *decoder.File) {
		var lines []string
		for _, f := range bridge.IR(file.Module).Funcs {
			lines = list(lines, f.Body, ir.Version(file.Version))
		}
		assert.Equal(t, lines, readBySpec(t, c.Artifact).lines)
	})
}

// list describes each instruction as specReader does, after those in its regions.
func list(lines []string, r *ir.Region, version ir.Version) []string {
	for _, in := range r.Body {
		for _, nested := range in.Regions {
			lines = list(lines, nested, version)
		}
		op, attrs := in.Downgraded(version)
		var values []string
		for _, f := range ir.FieldsIn(attrs, version) {
			switch p := f.Ptr.(type) {
			case **ir.Blob, **ir.Func, **ir.Variable:
			case ir.Enum:
				values = append(values, p.Names()[f.EnumValue().Uint()])
			default:
				values = append(values, strings.ReplaceAll(fmt.Sprint(reflect.ValueOf(p).Elem()), fmt.Sprint(ir.Dynamic), "?"))
			}
		}
		lines = append(lines, fmt.Sprint(op.String(), values, ir.Types(in.Args), ir.Types(in.Sizes), ir.Types(in.Results)))
	}
	return lines
}

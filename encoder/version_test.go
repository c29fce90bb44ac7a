package encoder_test

import (
	"encoding/binary"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/decoder"
	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/wire"
	"github.com/amber/amber/tensor"
)

const future = 7 << 16 // format 7.0

type mode uint8

func (mode) Names() []string { return []string{"old", "new"} }

func (m mode) Since() ir.Version { return []ir.Version{ir.Version10, future}[m] }

type grown struct {
	Mode  mode
	Extra int `since:"7.0"`
}

// pretendFuture makes the tables say, for one test, that format 7.0 brought one change of each kind.
func pretendFuture(t *testing.T) {
	versions, successions, expansions, dtypes := ir.Versions, ir.Successions, maps.Clone(ir.Expansions), maps.Clone(ir.DTypeSince)
	t.Cleanup(func() {
		ir.Versions, ir.Successions, ir.Expansions, ir.DTypeSince = versions, successions, expansions, dtypes
	})
	row := func(op ir.Op) *ir.OpInfo {
		saved := *op.Info()
		t.Cleanup(func() { *op.Info() = saved })
		return op.Info()
	}

	row(ir.OpCall).Until, row(ir.OpComposite).Since = ir.Current(), future
	ir.Successions = append([]ir.Succession{{
		Old: ir.OpCall, New: ir.OpComposite,
		Upgrade: func(in *ir.Instr) any { return &ir.Composite{Callee: in.Callee()} },
		Downgrade: func(in *ir.Instr) (any, bool) {
			return &ir.Call{Callee: in.Callee()}, in.Attrs.(*ir.Composite).Name == ""
		},
	}}, successions...)
	row(ir.OpErf).Since, row(ir.OpTan).Since = future, future
	ir.Expansions[ir.OpTan] = func(b *ir.Builder, in *ir.Instr) ([]*ir.Value, bool) {
		return []*ir.Value{b.Op(ir.OpDiv, b.Op(ir.OpSin, in.Args[0]), b.Op(ir.OpCos, in.Args[0]))}, true
	}
	row(ir.OpNeg).Attrs = (*grown)(nil)
	row(ir.OpAbs).Attrs = (*struct {
		Trap bool `since:"7.0"`
	})(nil)
	ir.DTypeSince[tensor.F8E3M4] = future
	ir.Versions = append(versions[:len(versions):len(versions)], future)
}

func withLines(lines string) *ir.Module {
	return asm.MustParse("public func @main(%x: f32) {\n" + lines + "\nreturn %x\n}\nfunc @f(%x: f32) -> (f32) { return %x }")
}

func TestWriterChoosesTheOldestVersion(t *testing.T) {
	pretendFuture(t)
	for line, feature := range map[string]string{
		"%y = composite %x callee=@f":          "",
		"%y = neg %x":                          "",
		`%y = composite %x name="n" callee=@f`: "op composite",
		"%y = erf %x":                          "op erf",
		"%y = neg %x extra=1":                  "attribute extra of neg",
		"%y = neg %x mode=new":                 "mode=new of neg",
		"%y = constant 1 : f8E3M4":             "element type f8E3M4 of constant",
	} {
		m := withLines(line + ` loc("m.py":3:1)`)
		artifact := encode(t, m, encoder.Options{})
		file := read(t, artifact)
		m.Funcs = m.Live()
		assert.Equal(t, asm.String(m), asm.String(bridge.IR(file.Module)), "the reader upgrades what the writer downgraded")
		_, oldReader := decoder.Read(artifact, format.Version(ir.Version10))
		_, oldTarget := encoder.Encode(bridge.Seal(m), encoder.Options{Target: format.Version(ir.Version10)})
		if feature == "" {
			assert.Equal(t, "1.0", file.Version.String(), line)
			assert.NoError(t, oldReader, line)
			assert.NoError(t, oldTarget, line)
			continue
		}
		assert.Equal(t, "7.0", file.Version.String(), line)
		assert.Equal(t, &decoder.VersionError{Needs: future, Runner: format.Version(ir.Version10)}, oldReader)
		assert.EqualError(t, oldTarget, `cannot target format 1.0: function "main": m.py:3:1: `+feature+" needs format 7.0")

		binary.LittleEndian.PutUint16(artifact[len(wire.Magic):], 1)
		end := wire.TableEnd(len(file.Sections)) - 4
		binary.LittleEndian.PutUint32(artifact[end:], wire.Checksum(artifact[:end]))
		_, err := decoder.Decode(artifact)
		assert.ErrorAs(t, err, new(*decoder.Error), "%s in a file that claims to be 1.0", line)
	}
}

func TestANewFieldLeavesOldFilesAsTheyWere(t *testing.T) {
	before := encode(t, withLines("%y = abs %x"), encoder.Options{})
	pretendFuture(t)
	assert.Equal(t, before, encode(t, withLines("%y = abs %x"), encoder.Options{}))
	assert.Equal(t, before, encode(t, bridge.IR(read(t, before).Module), encoder.Options{}))
}

func TestNewVersionHasNoRetiredOp(t *testing.T) {
	pretendFuture(t)
	file := read(t, encode(t, withLines("%y = composite %x callee=@f\n%z = erf %x"), encoder.Options{}))
	assert.Equal(t, ir.OpComposite, bridge.IR(file.Module).Funcs[0].Body.Body[0].Op)
}

func TestTargetExpandsWhatNoDowngradeCovers(t *testing.T) {
	pretendFuture(t)
	const around = "%i = constant 0 : i32\n%r = case %i {\n%c = composite %x callee=@f\n%s\nreturn %y\n}"
	m := withLines(strings.Replace(around, "%s", "%y = tan %c", 1))
	expanded := withLines(strings.Replace(around, "%s", "%a = sin %c\n%b = cos %c\n%y = div %a, %b", 1))
	old := encode(t, m, encoder.Options{Target: format.Version(ir.Version10)})
	require.Equal(t, encode(t, expanded, encoder.Options{}), old)
	assert.Equal(t, "7.0", read(t, encode(t, m, encoder.Options{})).Version.String(), "the module itself is unchanged")
}

func TestUnknownTarget(t *testing.T) {
	_, err := encoder.Encode(bridge.Seal(withLines("")), encoder.Options{Target: future})
	assert.ErrorContains(t, err, "cannot target format 7.0: expected a target among [1.0")
}

package encoder_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/amber/amber/decoder"
	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/wire"
	"github.com/amber/amber/tensor"
)

var everyOption = []encoder.Options{{}, {Compress: true}, {Strip: true}, {Compress: true, Strip: true}}

func encode(t require.TestingT, m *ir.Module, options encoder.Options) []byte {
	artifact, err := encoder.Encode(bridge.Seal(m), options)
	require.NoError(t, err)
	return artifact
}

func read(t require.TestingT, artifact []byte) *decoder.File {
	file, err := decoder.Read(artifact, format.Current())
	require.NoError(t, err)
	require.NoError(t, file.Verify())
	return file
}

// returning builds a module whose main returns the given vectors.
func returning(dtype tensor.DType, constants ...[]byte) *ir.Module {
	b := ir.NewBuilder()
	b.Func("main", nil, func([]*ir.Value) (results []*ir.Value) {
		for _, data := range constants {
			results = append(results, b.Emit(ir.OpConstant, &ir.Constant{DType: dtype, Shape: []int{len(data) / dtype.Size()}, Data: ir.NewBlob(data)}))
		}
		return results
	}).Public = true
	return b.Module
}

func weights(n int) []byte {
	random := rand.New(rand.NewPCG(1, uint64(n)))
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return raw.Bytes(values)
}

// randomModule draws constants of every type and size class, dynamic sizes, nested regions, calls, names and locations.
func randomModule(t *rapid.T) *ir.Module {
	b := ir.NewBuilder()
	text := rapid.SampledFrom([]string{"", "a", "größe", "\x00\"\n", "7"})
	constant := func() *ir.Value {
		dtype := tensor.DType(rapid.IntRange(int(tensor.Bool), int(tensor.C128)).Draw(t, "dtype"))
		count := rapid.SampledFrom([]int{0, 1, 3, 64, 65, 256, 257, 2049}).Draw(t, "count")
		pattern := rapid.SliceOfN(rapid.Byte(), 1, 40).Draw(t, "pattern")
		value, err := tensor.FromBytes(dtype, bytes.Repeat(pattern, count*dtype.Size())[:count*dtype.Size()], count)
		require.NoError(t, err)
		value, err = value.Convert(dtype) // clears stray bits
		require.NoError(t, err)
		data := value.Bytes()
		return b.Emit(ir.OpConstant, &ir.Constant{DType: dtype, Shape: []int{count}, Data: ir.NewBlob(data)})
	}
	var body func(depth int, scope ...*ir.Value) ir.Body
	body = func(depth int, scope ...*ir.Value) ir.Body {
		return func(params []*ir.Value) []*ir.Value {
			scope := slices.Concat(scope, params)
			pick := func() *ir.Value { return scope[rapid.IntRange(0, len(scope)-1).Draw(t, "value")] }
			for range rapid.IntRange(0, 5).Draw(t, "length") {
				b.Loc = &ir.Loc{File: "f" + text.Draw(t, "file"), Line: rapid.IntRange(0, 300).Draw(t, "line"), Op: text.Draw(t, "op")}
				switch x := pick(); rapid.IntRange(0, 2+min(depth, 2)).Draw(t, "kind") {
				case 0:
					scope = append(scope, constant())
					if rapid.Bool().Draw(t, "named") {
						names := []string{"w" + text.Draw(t, "weight"), "tied"}
						scope[len(scope)-1].Def.Weight = &ir.Weight{Names: names, Folded: rapid.Bool().Draw(t, "folded")}
					}
				case 1:
					scope = append(scope, b.Op(ir.OpAdd, x, x))
				case 2:
					size := b.Int(tensor.I64, 3)
					scope = append(scope, b.Add(&ir.Instr{Op: ir.OpIota, Attrs: &ir.Iota{DType: tensor.I8, Shape: ir.Sizes{ir.Dynamic, 70}}, Sizes: []*ir.Value{size}})...)
				case 3:
					scope = append(scope, b.Composite(text.Draw(t, "name"), text.Draw(t, "attributes"), []*ir.Value{x}, body(depth-1))...)
				case 4:
					scope = append(scope, b.Add(&ir.Instr{Op: ir.OpCase, Args: []*ir.Value{b.Int(tensor.I32, 0)}, Regions: []*ir.Region{b.Region(nil, body(depth-1, scope...))}})...)
				}
			}
			return []*ir.Value{pick()}
		}
	}
	main := b.Func("main", []ir.Type{ir.TensorOf(tensor.F32, ir.Dynamic, 2)}, body(3))
	main.Public, main.ParamNames, main.Donated = true, []string{text.Draw(t, "param")}, []int{0}
	main.ParamDims = [][]ir.Dim{{{Name: text.Draw(t, "size"), Min: 1, Max: 64}, {}}}
	b.Module.Attachments = []ir.Attachment{{Name: text.Draw(t, "attachment"), Data: ir.NewBlob(rapid.SliceOf(rapid.Byte()).Draw(t, "content"))}}
	b.Module.Funcs, b.Module.Meta = b.Module.Live(), map[string]string{text.Draw(t, "key"): "v", "z": ""}
	return b.Module
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := randomModule(t)
		digest := read(t, encode(t, m, encoder.Options{})).Digest
		for _, options := range everyOption {
			artifact := encode(t, m, options)
			file := read(t, artifact)
			listing := asm.String(bridge.IR(file.Module))
			if !options.Strip {
				require.Equal(t, asm.String(m), listing)
			}
			require.Equal(t, digest, file.Digest)
			require.Equal(t, artifact, encode(t, bridge.IR(file.Module), options), "rewritten")
			require.Equal(t, artifact, encode(t, asm.MustParse(listing), encoder.Options{Compress: options.Compress}), "reassembled")
		}
	})
}

func TestStrippedBytesIgnoreNamesOrderAndDeadFunctions(t *testing.T) {
	one := asm.MustParse(`
		producer "x"
		func @dead() { return }
		func @g(%x: f32) -> (f32) { return %x }
		func @f(%x: f32) -> (f32) { %y = neg %x loc("a":1:1)
			return %y }
		public func @main(%x "x": f32) { %y = call %x callee=@f
			%z = call %y callee=@g
			return %z }`)
	other := asm.MustParse(`
		public func @main(%x: f32) { %y = call %x callee=@first
			%z = call %y callee=@second
			return %z }
		func @first(%x: f32) -> (f32) { %y = neg %x
			return %y }
		func @second(%x: f32) -> (f32) { return %x }`)
	assert.Equal(t, encode(t, one, encoder.Options{Strip: true}), encode(t, other, encoder.Options{Strip: true}))
	assert.NotEqual(t, encode(t, one, encoder.Options{}), encode(t, other, encoder.Options{}))
}

func TestConstantsAreStoredOnceAndUsedInPlace(t *testing.T) {
	large := weights(wire.ChunkSize/4 + 100)
	artifact := raw.Aligned(encode(t, returning(tensor.F32, weights(99), large, bytes.Clone(large)), encoder.Options{}), wire.Alignment)
	assert.Less(t, len(artifact), len(large)+1000)
	loaded, err := bridge.IR(read(t, artifact).Module).Funcs[0].Body.Body[2].Attrs.(*ir.Constant).Data.Bytes()
	require.NoError(t, err)
	assert.Same(t, &artifact[len(artifact)-len(large)], &loaded[0])
	assert.Zero(t, (len(artifact)-len(large))%wire.Alignment)
}

func TestDigestFollowsEachByteOfAConstant(t *testing.T) {
	data := weights(1000)
	before := read(t, encode(t, returning(tensor.F32, data), encoder.Options{})).Digest
	data[len(data)-1]++
	assert.NotEqual(t, before, read(t, encode(t, returning(tensor.F32, data), encoder.Options{})).Digest)
}

func TestRandomWeightsCompressInPlanes(t *testing.T) {
	data := weights(wire.ChunkSize/4 + 1000)
	artifact := encode(t, returning(tensor.F32, data), encoder.Options{Compress: true})
	assert.Less(t, len(artifact), len(data)*86/100)
	assert.Equal(t, encode(t, returning(tensor.F32, data), encoder.Options{}), encode(t, bridge.IR(read(t, artifact).Module), encoder.Options{}))
}

func TestWriterStaysWithinTheReadersLimitOnExpansion(t *testing.T) {
	m := returning(tensor.Bool, make([]byte, wire.DataAllowance+wire.ChunkSize))
	artifact := encode(t, m, encoder.Options{Compress: true})
	assert.Less(t, len(artifact), 2*wire.ChunkSize)
	_, err := decoder.Decode(artifact)
	assert.NoError(t, err)

	m = returning(tensor.Bool)
	m.Producer = strings.Repeat("x", 2*wire.SectionAllowance)
	assert.Equal(t, len(m.Producer), len(bridge.IR(read(t, encode(t, m, encoder.Options{Compress: true})).Module).Producer))
}

func TestWriteGivesTheBytesOfEncode(t *testing.T) {
	m := returning(tensor.F32, weights(50_000))
	var out bytes.Buffer
	require.NoError(t, encoder.Write(&out, bridge.Seal(m), encoder.Options{}))
	assert.True(t, bytes.Equal(encode(t, m, encoder.Options{}), out.Bytes()))
}

func BenchmarkWrite(b *testing.B) {
	data := weights(45 << 18)
	m := bridge.Seal(returning(tensor.F32, data))
	for name, options := range map[string]encoder.Options{"plain": {}, "compressed": {Compress: true}} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				require.NoError(b, encoder.Write(io.Discard, m, options))
			}
		})
	}
}

package stablehlo

import (
	"math"
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/flatbuffer"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// A legacyRoutine is how JAX 0.4 called a routine: with its options and sizes as the first operands.
type legacyRoutine struct {
	library string
	// scalars has a word for each of those operands: "_" for a size, which the shapes repeat; the name of an
	// option that is passed as it is today; or name=LETTERS for one that is passed as a place among its letters.
	scalars string
	// reorder, if set, moves today's results to their old places. It adds workspaces.
	reorder func(results []*ir.Value, isComplex bool) []*ir.Value
}

var legacyRoutines = map[string]legacyRoutine{
	"potrf":       {"lapack", "uplo=UL _ _", nil},
	"getrf":       {"lapack", "_ _ _", nil},
	"trsm":        {"blas", "side=RL uplo=UL trans_x=NTC diag=NU _ _ _", nil},
	"geqrf":       {"lapack", "_ _ _ _", nil},
	"orgqr ungqr": {"lapack", "_ _ _ _ _", nil},
	"syevd heevd": {"lapack", "uplo=UL _ _", nil},
	"gesdd gesvd": {"lapack", "mode=SA vectors _ _ _ _", nil},
	"gehrd":       {"lapack", "_ low high _ _ _", nil},
	"sytrd hetrd": {"lapack", "_ uplo=UL _ _ _", nil},
	"geev": {"lapack", "_ _ compute_left compute_right", func(results []*ir.Value, isComplex bool) []*ir.Value {
		return append(make([]*ir.Value, 3-count(isComplex)), results...)
	}},
	"gees": {"lapack", "_ _ mode sort", func(results []*ir.Value, isComplex bool) []*ir.Value {
		t, z := results[0], results[1]
		if isComplex {
			return append([]*ir.Value{t, nil, results[2], z}, results[3:]...)
		}
		return append([]*ir.Value{t, results[2], results[3], z}, results[4:]...)
	}},
}

func (old legacyRoutine) run(c *call, r routine) []*ir.Value {
	scalars := strings.Fields(old.scalars)
	c.needOperands(len(scalars) + r.operands)
	options := mlir.Dict{}
	for i, word := range scalars {
		if word == "_" {
			continue
		}
		name, letters, _ := strings.Cut(word, "=")
		bits, constant := ir.SplatBits(c.args[i])
		c.Need(constant && c.args[i].DType.IsInteger(), "expected a constant as operand %d", i)
		value := scalar.Int(c.args[i].DType, bits)
		if letters != "" {
			c.Need(0 <= value && value < int64(len(letters)), "expected operand %d below %d, found %d", i, len(letters), value)
			value = int64(letters[value])
		}
		options.Set(name, mlir.Int{Value: value})
	}
	c.args = c.args[len(scalars):]
	c.options = options
	if c.config().intOr("vectors", 1) == 0 {
		c.setOption("mode", 'N')
	}
	if old.library == "blas" && len(c.args) > r.operands { // alpha came first
		c.args = slices.Concat(c.args[1:], c.args[:1])
	}
	if old.reorder == nil {
		return r.run(c)
	}
	isComplex := c.args[0].DType.IsComplex()
	var sample [5]*ir.Value
	workspaces := len(old.reorder(sample[:], isComplex)) - len(sample)
	return c.filled(old.reorder(r.withInfo(c, workspaces), isComplex))
}

// duccFields numbers the fields of the FlatBuffer that describes a transform.
type duccFields struct{ kind, axes, forward int64 }

func duccFFT(c *call) []*ir.Value {
	const scaleField = 7
	descriptor := c.descriptor(c.operands(2)[0])
	scale := 0.0
	if at, ok := descriptor.Field(scaleField); ok {
		scale = math.Float64frombits(descriptor.U64(at))
	}
	return c.ducc(descriptor, duccFields{kind: 1, axes: 5, forward: 6}, lower.Scalar(c.Builder, tensor.F64, scale))
}

// dynamicDuccFFT has the shape, two lists of strides and the scale as operands.
func dynamicDuccFFT(c *call) []*ir.Value {
	args := c.operands(6)
	return c.ducc(c.descriptor(args[0]), duccFields{kind: 2, axes: 3, forward: 4}, c.Array(args[5]).Reshape().To(tensor.F64))
}

func (c *call) descriptor(v *ir.Value) flatbuffer.Table {
	c.Need(v.Is(ir.OpConstant) && v.DType == tensor.U8, "expected a descriptor of constant bytes, found %s", v.Type)
	data, _ := v.Def.Literal().Bytes() // an importer's blobs are in memory
	return flatbuffer.Root(data, func(_ int64, format string, args ...any) { c.Failf("the descriptor is damaged: "+format, args...) })
}

func (c *call) ducc(descriptor flatbuffer.Table, fields duccFields, scale lower.Array) []*ir.Value {
	const complexToComplex, complexToReal, realToComplex = 0, 1, 2
	type direction struct {
		kind    byte
		forward bool
	}
	given := direction{descriptor.Byte(fields.kind), descriptor.Byte(fields.forward) != 0}
	kind, ok := map[direction]ir.FFTKind{
		{complexToComplex, true}: ir.ForwardFFT, {complexToComplex, false}: ir.InverseFFT,
		{realToComplex, true}: ir.ForwardRealFFT, {complexToReal, false}: ir.InverseRealFFT,
	}[given]
	c.Need(ok, "expected a transform that JAX makes, found kind %d with forward = %t", given.kind, given.forward)
	x := c.Array(c.args[1])
	axes := flatbuffer.Vector(descriptor, fields.axes, 4, func(at int64) int { return int(descriptor.U32(at)) })
	c.Need(slices.Equal(axes, x.LastAxes(len(axes))), "expected a transform over the last axes of %s, found %v", x.Type, axes)

	shape := x.Sizes()
	if kind == ir.InverseRealFFT {
		shape = c.resultShape(0)
		c.Need(len(shape) == x.Rank(), "expected a result of rank %d, found %s", x.Rank(), c.results[0])
	}
	lengths := ir.Pick(shape, axes)
	if !given.forward { // the IR's inverse divides by the length, and DUCC's does not
		scale = scale.Mul(c.MulSize(lengths...))
	}
	var sizes ir.Sized
	attrs := &ir.FFT{Kind: kind, Lengths: sizes.List(lengths)}
	y := c.Array(c.Add(&ir.Instr{Op: ir.OpFFT, Attrs: attrs, Args: []*ir.Value{x.Value}, Sizes: sizes})[0])
	if !y.DType.IsComplex() {
		return []*ir.Value{y.Mul(y.Like(scale)).Value}
	}
	scale = y.Real().Like(scale)
	return []*ir.Value{y.Real().Mul(scale).Binary(ir.OpComplex, y.Imag().Mul(scale)).Value}
}

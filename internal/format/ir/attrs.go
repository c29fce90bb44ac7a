package ir

import "github.com/amber/amber/tensor"

// The attribute structs. An artifact stores their fields in order, so the
// fields of a frozen op never change.

// Sizes is a list attribute whose entries may be Dynamic.
type Sizes []int

// Extent is a single size attribute, which may be Dynamic.
type Extent int

// Constant holds every element of a tensor. A splat is a broadcast scalar.
type Constant struct {
	DType tensor.DType
	Shape []int
	Data  *Blob
}

// Iota counts along Axis.
type Iota struct {
	DType tensor.DType
	Shape Sizes
	Axis  int
}

// Compare selects a comparison. Total orders floats by IEEE totalOrder.
type Compare struct {
	Direction Direction
	Total     bool
}

// Cast gives the result's element type, for convert and bitcast.
type Cast struct{ To tensor.DType }

// ReducePrecision gives the format that values are rounded to.
type ReducePrecision struct{ ExponentBits, MantissaBits int }

// Broadcast maps operand axis i to result axis Axes[i].
type Broadcast struct {
	Shape Sizes
	Axes  []int
}

// Shaped gives the result's shape, for reshape and dynamic_slice.
type Shaped struct{ Shape Sizes }

// Transpose takes result axis i from operand axis Perm[i].
type Transpose struct{ Perm []int }

// OnAxis names the axis of concat, sort and dim.
type OnAxis struct{ Axis int }

// OnAxes names the axes of reverse and reduce.
type OnAxes struct{ Axes []int }

// Slice takes every Stride-th element of [Start, Limit) on each axis.
type Slice struct{ Start, Limit, Stride Sizes }

// Pad adds elements before, after and between. Negative Low and High remove some.
type Pad struct{ Low, High, Interior Sizes }

// Indexing is what gather and scatter share; it is StableHLO's scheme. The
// windowed tensor is gather's result, or scatter's updates.
type Indexing struct {
	// WindowAxes are the windowed tensor's axes that run over a window; its others run over the indices.
	WindowAxes []int
	// CollapsedAxes are the operand's axes where a window has size 1 and no axis.
	CollapsedAxes []int
	// OperandBatch and IndexBatch pair axes of the operand with axes of the indices.
	OperandBatch, IndexBatch []int
	// IndexMap gives the operand axis that each component of an index vector starts.
	IndexMap []int
	// IndexAxis is the axis of the indices that holds the vectors. If it equals their rank, vectors are single numbers.
	IndexAxis int
}

// Gather reads a window of WindowShape at each index.
type Gather struct {
	Indexing
	WindowShape Sizes
}

// Sliding says how a window moves over each axis of a dilated, padded input.
type Sliding struct{ Strides, Low, High, InputDilation, WindowDilation Sizes }

// Window is a sliding window of the given shape.
type Window struct {
	Shape Sizes
	Sliding
}

// TopK gives the number of elements to keep.
type TopK struct{ K Extent }

// Dot pairs batch and contracted axes. The result's axes are the batch, then the free axes of lhs, then those of rhs.
type Dot struct {
	LhsBatch, RhsBatch, LhsContract, RhsContract []int

	Result tensor.DType
}

// Conv slides a kernel [spatial..., inputs/Groups, outputs] over an input
// [batch, spatial..., inputs], giving [batch, spatial..., outputs].
type Conv struct {
	Sliding
	Groups int
	Result tensor.DType
}

// FFT transforms the last len(Lengths) axes; Lengths are those of the signal.
type FFT struct {
	Kind    FFTKind
	Lengths Sizes
}

// RNGBits selects a generator and the type of its output.
type RNGBits struct {
	Algorithm RNGAlgorithm
	DType     tensor.DType
	Shape     Sizes
}

// TriangularSolve solves op(a) x = b if Left, and x op(a) = b otherwise.
type TriangularSolve struct{ Left, Lower, UnitDiagonal, Transpose, Conjugate bool }

// Call names the function to run.
type Call struct{ Callee *Func }

// Composite is a call with a name that a runner may know a kernel for.
type Composite struct {
	Name       string
	Version    int
	Attributes string
	Callee     *Func
}

// CustomCall runs the host function called Name.
type CustomCall struct {
	Name, Config string
	Results      []Type
	// Pure lets a call whose results are unused be removed.
	Pure bool
}

// Assert gives the trap's message, where {0}, {1}, ... stand for the scalars after the condition.
type Assert struct{ Message string }

// Unreachable stands for source that cannot run.
type Unreachable struct {
	Message string
	Results []Type
}

// Access names the variable that is loaded or stored.
type Access struct{ Variable *Variable }

// Enum is an attribute, of underlying type uint8, whose values are numbered from 0.
type Enum interface{ Names() []string }

// Direction is a comparison's relation.
type Direction uint8

// The directions.
const (
	EQ Direction = 0
	NE Direction = 1
	GE Direction = 2
	GT Direction = 3
	LE Direction = 4
	LT Direction = 5
)

// Names implements Enum.
func (Direction) Names() []string { return []string{"eq", "ne", "ge", "gt", "le", "lt"} }

// Swapped returns the relation that holds once the operands change places.
func (d Direction) Swapped() Direction { return [...]Direction{EQ, NE, LE, LT, GE, GT}[d] }

// FFTKind is a transform's direction and whether its signal is real.
type FFTKind uint8

// The transforms.
const (
	ForwardFFT     FFTKind = 0
	InverseFFT     FFTKind = 1
	ForwardRealFFT FFTKind = 2
	InverseRealFFT FFTKind = 3
)

// Names implements Enum.
func (FFTKind) Names() []string { return []string{"fft", "ifft", "rfft", "irfft"} }

// RNGAlgorithm is a counter-based generator.
type RNGAlgorithm uint8

// The generators.
const (
	ThreeFry RNGAlgorithm = 0
	Philox   RNGAlgorithm = 1
)

// Names implements Enum.
func (RNGAlgorithm) Names() []string { return []string{"three_fry", "philox"} }

package ir

// table is the one description of every op. Pointwise ops take operands of one
// shape and element type, of which any may instead be a scalar.
var table = [...]OpInfo{
	OpConstant: {
		Name: "constant", Attrs: (*Constant)(nil), Effect: Pure, rule: constantRule,
		Doc: "The stored elements.",
	},
	OpIota: {
		Name: "iota", Attrs: (*Iota)(nil), Effect: Pure, Tags: DynamicOutputShape, rule: iotaRule,
		Doc: "Each element is its index along axis, converted from i64.",
	},
	OpDim: {
		Name: "dim", Operands: "x", Attrs: (*OnAxis)(nil), Effect: Pure, rule: dimRule,
		Doc: "The size of an axis, as an i64.",
	},

	OpAdd: pointwise("add", "x y", anyElements, sameElements,
		"x + y. Integers wrap; on booleans, or."),
	OpSub: pointwise("sub", "x y", numbers, sameElements,
		"x - y. Integers wrap."),
	OpMul: pointwise("mul", "x y", anyElements, sameElements,
		"x * y. Integers wrap; on booleans, and."),
	OpDiv: pointwise("div", "x y", numbers, sameElements,
		"x / y. Integers truncate; x / 0 is all ones and MIN / -1 is MIN."),
	OpRem: pointwise("rem", "x y", integers|floats, sameElements,
		"The exact remainder of x / y, with the sign of x. For integers, x rem 0 is x."),
	OpPow: pointwise("pow", "x y", numbers, sameElements,
		"x to the power y. Integers wrap; a negative power of an integer other than 1 and -1 is 0."),
	OpMax: pointwise("max", "x y", anyElements, sameElements,
		"The greater. NaN propagates and -0 < +0; complex numbers compare by real part, then imaginary."),
	OpMin: pointwise("min", "x y", anyElements, sameElements,
		"The lesser, ordered as in max."),
	OpAtan2: pointwise("atan2", "x y", inexact, sameElements,
		"The angle of the point whose ordinate is x and whose abscissa is y."),
	OpAnd: pointwise("and", "x y", booleans|integers, sameElements,
		"Bitwise and."),
	OpOr: pointwise("or", "x y", booleans|integers, sameElements,
		"Bitwise or."),
	OpXor: pointwise("xor", "x y", booleans|integers, sameElements,
		"Bitwise exclusive or."),
	OpShiftLeft: pointwise("shift_left", "x y", integers, sameElements,
		"x shifted left by the unsigned y; 0 if y is the width or more."),
	OpShiftRightArithmetic: pointwise("shift_right_arithmetic", "x y", integers, sameElements,
		"x shifted right by the unsigned y, copying the top bit."),
	OpShiftRightLogical: pointwise("shift_right_logical", "x y", integers, sameElements,
		"x shifted right by the unsigned y, filling with zeros."),
	OpComplex: pointwise("complex", "x y", floats, complexElements,
		"The complex number x + iy, of f32 or f64 parts."),
	OpCompare: {
		Name: "compare", Operands: "x y", Attrs: (*Compare)(nil), Effect: Pure, Tags: Pointwise, rule: pointwiseRule(anyElements, boolElements),
		Doc: "Whether the relation holds. NaN is unordered unless total is set; complex numbers are ordered as in max.",
	},
	OpSelect: {
		Name: "select", Operands: "condition x y", Effect: Pure, Tags: Pointwise, rule: selectRule,
		Doc: "x where the condition holds, and y elsewhere.",
	},

	OpAbs: pointwise("abs", "x", numbers, partElements,
		"The magnitude. That of the least integer is itself."),
	OpNeg: pointwise("neg", "x", numbers, sameElements,
		"-x. Integers wrap."),
	OpSign: pointwise("sign", "x", numbers, sameElements,
		"x / abs(x); zeros and NaN are kept."),
	OpNot: pointwise("not", "x", booleans|integers, sameElements,
		"Bitwise not."),
	OpPopcount: pointwise("popcount", "x", integers, sameElements,
		"The number of bits set."),
	OpLeadingZeros: pointwise("leading_zeros", "x", integers, sameElements,
		"The number of zero bits above the highest one set."),
	OpCeil: pointwise("ceil", "x", floats, sameElements,
		"Rounds up to an integer."),
	OpFloor: pointwise("floor", "x", floats, sameElements,
		"Rounds down to an integer."),
	OpRoundAway: pointwise("round_away", "x", floats, sameElements,
		"Rounds to the nearest integer, ties away from zero."),
	OpRoundEven: pointwise("round_even", "x", floats, sameElements,
		"Rounds to the nearest integer, ties to even."),
	OpIsFinite: pointwise("is_finite", "x", floats, boolElements,
		"Whether x is neither infinite nor NaN."),
	OpSqrt: pointwise("sqrt", "x", inexact, sameElements,
		"The principal square root, correctly rounded for reals."),
	OpRsqrt: pointwise("rsqrt", "x", inexact, sameElements,
		"1 / sqrt(x)."),
	OpCbrt: pointwise("cbrt", "x", inexact, sameElements,
		"The cube root: real for reals, principal for complex numbers."),
	OpExp: pointwise("exp", "x", inexact, sameElements,
		"e to the power x."),
	OpExpm1: pointwise("expm1", "x", inexact, sameElements,
		"exp(x) - 1."),
	OpLog: pointwise("log", "x", inexact, sameElements,
		"The natural logarithm."),
	OpLog1p: pointwise("log1p", "x", inexact, sameElements,
		"log(1 + x)."),
	OpLogistic: pointwise("logistic", "x", inexact, sameElements,
		"1 / (1 + exp(-x))."),
	OpTanh: pointwise("tanh", "x", inexact, sameElements,
		"The hyperbolic tangent."),
	OpSin: pointwise("sin", "x", inexact, sameElements,
		"The sine."),
	OpCos: pointwise("cos", "x", inexact, sameElements,
		"The cosine."),
	OpTan: pointwise("tan", "x", inexact, sameElements,
		"The tangent."),
	OpErf: pointwise("erf", "x", floats, sameElements,
		"The error function."),
	OpReal: pointwise("real", "x", inexact, partElements,
		"The real part."),
	OpImag: pointwise("imag", "x", inexact, partElements,
		"The imaginary part; 0 for reals."),
	OpConvert: {
		Name: "convert", Operands: "x", Attrs: (*Cast)(nil), Effect: Pure, Tags: Pointwise, rule: convertRule,
		Doc: "The same value in another type. Floats round to nearest even; integers wrap; floats truncate and saturate to integers, with 0 for NaN; booleans are x != 0; complex numbers lose their imaginary part.",
	},
	OpBitcast: {
		Name: "bitcast", Operands: "x", Attrs: (*Cast)(nil), Effect: Pure, Tags: Pointwise, rule: bitcastRule,
		Doc: "The same bits in another type of the same width.",
	},
	OpReducePrecision: {
		Name: "reduce_precision", Operands: "x", Attrs: (*ReducePrecision)(nil), Effect: Pure, Tags: Pointwise, rule: reducePrecisionRule,
		Doc: "Rounds to mantissa_bits, ties to even; then what lies outside the normal range of exponent_bits becomes infinity or zero.",
	},

	OpBroadcast: {
		Name: "broadcast", Operands: "x", Attrs: (*Broadcast)(nil), Effect: Pure, Tags: ViewCopy | DynamicOutputShape, rule: broadcastRule,
		Doc: "Repeats x to fill shape. Axis i of x becomes axis axes[i], and has that size or 1.",
	},
	OpReshape: {
		Name: "reshape", Operands: "x", Attrs: (*Shaped)(nil), Effect: Pure, Tags: ViewCopy | DynamicOutputShape, rule: reshapeRule,
		Doc: "The same elements in row-major order, in another shape.",
	},
	OpTranspose: {
		Name: "transpose", Operands: "x", Attrs: (*Transpose)(nil), Effect: Pure, Tags: ViewCopy, rule: transposeRule,
		Doc: "Axis i of the result is axis perm[i] of x.",
	},
	OpReverse: {
		Name: "reverse", Operands: "x", Attrs: (*OnAxes)(nil), Effect: Pure, Tags: ViewCopy, rule: reverseRule,
		Doc: "Reverses the order of elements along the axes.",
	},
	OpSlice: {
		Name: "slice", Operands: "x", Attrs: (*Slice)(nil), Effect: Pure, Tags: ViewCopy | DynamicOutputShape, rule: sliceRule,
		Doc: "Every stride-th element from start up to limit, where 0 <= start <= limit <= size and stride > 0.",
	},
	OpPad: {
		Name: "pad", Operands: "x value", Attrs: (*Pad)(nil), Effect: Pure, Tags: DynamicOutputShape, rule: padRule,
		Doc: "Puts interior copies of the scalar value between elements, then low copies before and high after. Negative low and high remove elements.",
	},
	OpConcat: {
		Name: "concat", Operands: "first rest...", Attrs: (*OnAxis)(nil), Effect: Pure, rule: concatRule,
		Doc: "Joins the operands along axis.",
	},
	OpDynamicSlice: {
		Name: "dynamic_slice", Operands: "x starts...", Attrs: (*Shaped)(nil), Effect: Pure, Tags: DynamicOutputShape, rule: dynamicSliceRule,
		Doc: "The block of the given shape at the scalar starts, each clamped so that the block fits.",
	},
	OpDynamicUpdateSlice: {
		Name: "dynamic_update_slice", Operands: "x update starts...", Effect: Pure, Tags: InplaceView, rule: dynamicUpdateSliceRule,
		Doc: "x with update written at the scalar starts, each clamped so that it fits.",
	},
	OpGather: {
		Name: "gather", Operands: "x indices", Attrs: (*Gather)(nil), Effect: Pure, Tags: DynamicOutputShape, rule: gatherRule,
		Doc: "A window of x for each index vector, whose components are clamped so that the window fits.",
	},
	OpScatter: {
		Name: "scatter", Operands: "inputs... indices updates...", Regions: "combine", Attrs: (*Indexing)(nil), Effect: Pure, Tags: InplaceView, rule: scatterRule,
		Doc: "The inputs with each window of updates combined into them, in row-major order of the indices. A window that does not fit is dropped whole.",
	},
	OpRepack: {
		Name: "repack", Operands: "x", Attrs: (*Cast)(nil), Effect: Pure, rule: repackRule,
		Doc: "The same bits in a type of another width. A narrower type gains a last axis over the pieces of each element, low bits first; a wider type consumes it.",
	},

	OpReduce: {
		Name: "reduce", Operands: "inputs... initial...", Regions: "combine", Attrs: (*OnAxes)(nil), Effect: Pure, rule: reduceRule,
		Doc: "Combines the scalar initial values with all elements along the axes, in an order that depends on the program and its shapes alone.",
	},
	OpReduceWindow: {
		Name: "reduce_window", Operands: "inputs... initial...", Regions: "combine", Attrs: (*Window)(nil), Effect: Pure, Tags: DynamicOutputShape, rule: reduceWindowRule,
		Doc: "Combines the initial values with each window in row-major order. Padding and dilation holes hold the initial values. Windows that are the suffixes of an axis longer than 64 may be combined from its end.",
	},
	OpSelectAndScatter: {
		Name: "select_and_scatter", Operands: "x source initial", Regions: "select combine", Attrs: (*Window)(nil), Effect: Pure, rule: selectAndScatterRule,
		Doc: "Fills the shape of x with initial, then combines each element of source into the place that its window of x selects. The choice so far stays while select(it, next) holds.",
	},
	OpSort: {
		Name: "sort", Operands: "first rest...", Regions: "less", Attrs: (*OnAxis)(nil), Effect: Pure, rule: sortRule,
		Doc: "Sorts the operands together along axis, stably. The region takes a pair from each operand.",
	},
	OpTopK: {
		Name: "top_k", Operands: "x", Attrs: (*TopK)(nil), Effect: Pure, Tags: DynamicOutputShape, rule: topKRule,
		Doc: "The k greatest elements along the last axis in descending total order, earlier ones first among equals, and their i32 indices.",
	},
	OpMap: {
		Name: "map", Operands: "first rest...", Regions: "apply", Effect: Pure, rule: mapRule,
		Doc: "Applies the region to each element of the operands.",
	},
	OpDot: {
		Name: "dot", Operands: "lhs rhs", Attrs: (*Dot)(nil), Effect: Pure, rule: dotRule,
		Doc: "Sums products over the contracted axes. Integers convert to the result type and wrap; floats accumulate in at least f32 and the wider of the operand and result types.",
	},
	OpConv: {
		Name: "conv", Operands: "x kernel", Attrs: (*Conv)(nil), Effect: Pure, Tags: DynamicOutputShape, rule: convRule,
		Doc: "Correlates x [batch, spatial..., inputs] with kernel [spatial..., inputs / groups, outputs], accumulating as dot does.",
	},
	OpFFT: {
		Name: "fft", Operands: "x", Attrs: (*FFT)(nil), Effect: Pure, Tags: DynamicOutputShape, rule: fftRule,
		Doc: "The discrete Fourier transform over the last axes. Inverses divide by the length; a real signal has length / 2 + 1 bins on its last axis.",
	},

	OpRNGBits: {
		Name: "rng_bits", Operands: "state", Attrs: (*RNGBits)(nil), Effect: Pure, Tags: DynamicOutputShape, rule: rngBitsRule,
		Doc: "The next state, then uniformly random bits. The state is a u64 vector: the key, then the counter.",
	},
	OpSeed: {
		Name: "seed", Effect: Ordered, Tags: NondeterministicSeeded, rule: seedRule,
		Doc: "A fresh 2xu64 state for rng_bits, drawn from the session's seed.",
	},

	OpCholesky: {
		Name: "cholesky", Operands: "a", Effect: Pure, Tags: NondeterministicBitwise, rule: choleskyRule,
		Doc: "The lower Cholesky factor of each matrix, read from its lower triangle, with zeros above. If the matrix is not positive definite, the lower triangle is NaN.",
	},
	OpTriangularSolve: {
		Name: "triangular_solve", Operands: "a b", Attrs: (*TriangularSolve)(nil), Effect: Pure, Tags: NondeterministicBitwise, rule: triangularSolveRule,
		Doc: "For each matrix, the x with op(a) x = b if left, or else x op(a) = b. Only one triangle of a is read.",
	},
	OpTridiagonalSolve: {
		Name: "tridiagonal_solve", Operands: "lower diagonal upper b", Effect: Pure, Tags: NondeterministicBitwise, rule: tridiagonalSolveRule,
		Doc: "For each matrix, the x with a x = b, where row i of a holds lower[i], diagonal[i] and upper[i] around its diagonal. It is found with partial pivoting, and is NaN if a is singular.",
	},
	OpLU: {
		Name: "lu", Operands: "a", Effect: Pure, Tags: NondeterministicBitwise, rule: luRule,
		Doc: "The factors of p a = l u, with l below the diagonal, where it has ones, and u in the rest; then the i32 row that each row in turn was swapped with. A pivot is the first entry of greatest |real| + |imag|; a zero one eliminates nothing.",
	},
	OpQR: {
		Name: "qr", Operands: "a leading", Effect: Pure, Tags: NondeterministicBitwise, rule: qrRule,
		Doc: "The factors of a p = q r: r, with the Householder vectors v below it; their scales s; and the i32 column of a that each column came from. q is the product of I - s v v*, where v is 1 on the diagonal. The columns flagged as leading come first, in order; the rest follow by greatest remaining norm.",
	},
	OpHouseholderProduct: {
		Name: "householder_product", Operands: "vectors scales", Effect: Pure, Tags: NondeterministicBitwise, rule: householderProductRule,
		Doc: "The first columns of the q that qr describes, from one column of vectors for each scale.",
	},
	OpHessenberg: {
		Name: "hessenberg", Operands: "a", Effect: Pure, Tags: NondeterministicBitwise, rule: hessenbergRule,
		Doc: "The factors of a = q h q*: the upper Hessenberg h, with the Householder vectors below it, and their scales, as in qr but one row down.",
	},
	OpSchur: {
		Name: "schur", Operands: "a", Effect: Pure, Tags: NondeterministicBitwise, rule: schurRule,
		Doc: "The t and unitary z with a = z t z*. t is upper triangular, but for 2x2 blocks that hold the complex eigenvalues of a real a. NaN if a is not finite.",
	},
	OpEigh: {
		Name: "eigh", Operands: "a", Effect: Pure, Tags: NondeterministicBitwise, rule: eighRule,
		Doc: "The ascending eigenvalues of the Hermitian matrix with the lower triangle of a, and orthonormal eigenvectors as columns. NaN if that triangle is not finite.",
	},
	OpEig: {
		Name: "eig", Operands: "a", Attrs: (*Eig)(nil), Effect: Pure, Tags: NondeterministicBitwise, rule: eigRule,
		Doc: "The complex eigenvalues, then the wanted eigenvectors as columns of norm 1 whose greatest entry is real. Conjugate pairs of a real a are adjacent, positive first. NaN if a is not finite.",
	},
	OpSVD: {
		Name: "svd", Operands: "a", Attrs: (*SVD)(nil), Effect: Pure, Tags: NondeterministicBitwise, rule: svdRule,
		Doc: "The descending singular values s and, if wanted, u and v* with a = u diag(s) v*. NaN if a is not finite.",
	},

	OpCall: {
		Name: "call", Operands: "args...", Attrs: (*Call)(nil), Effect: Pure, rule: callRule,
		Doc: "Runs the callee.",
	},
	OpComposite: {
		Name: "composite", Operands: "args...", Attrs: (*Composite)(nil), Effect: Pure, rule: callRule,
		Doc: "Runs the callee, or a kernel that the runner knows by this name and version.",
	},
	OpWhile: {
		Name: "while", Operands: "initial...", Regions: "condition body", Effect: MayTrap, rule: whileRule,
		Doc: "Replaces the state with body(state) while condition(state) holds, and returns it.",
	},
	OpCase: {
		Name: "case", Operands: "index", Regions: "first rest...", Effect: Pure, rule: caseRule,
		Doc: "Runs the branch that the boolean or i32 index numbers, or the last if there is none such.",
	},
	OpAssert: {
		Name: "assert", Operands: "condition values...", Attrs: (*Assert)(nil), Effect: Ordered, rule: assertRule,
		Doc: "Traps with the message unless the scalar condition holds. {0}, {1}, ... stand for the scalar values.",
	},
	OpUnreachable: {
		Name: "unreachable", Attrs: (*Unreachable)(nil), Effect: Ordered, rule: unreachableRule,
		Doc: "Traps with the message.",
	},
	OpCustomCall: {
		Name: "custom_call", Operands: "args...", Attrs: (*CustomCall)(nil), Effect: Ordered, Tags: DataDependentOutput, rule: customCallRule,
		Doc: "Runs the host function of that name, or traps if there is none.",
	},
	OpLoad: {
		Name: "load", Attrs: (*Access)(nil), Effect: Ordered, rule: loadRule,
		Doc: "The variable's value. Traps if it has none yet.",
	},
	OpStore: {
		Name: "store", Operands: "x", Attrs: (*Access)(nil), Effect: Ordered, rule: storeRule,
		Doc: "Gives the variable a new value.",
	},

	OpProcessID: {
		Name: "process_id", Attrs: (*ProcessID)(nil), Effect: Ordered, rule: processIDRule,
		Doc: "This process's number among the replicas, the partitions or all processes, as a u32.",
	},
	OpExchange: {
		Name: "exchange", Operands: "values...", Attrs: (*Exchange)(nil), Effect: Ordered, Tags: DataDependentOutput, rule: exchangeRule,
		Doc: "Waits for this process's group. Gives its i32 position there, then each value of all members stacked on a new first axis. A process in no group gets -1, and zeros as for the first group. Traps if members differ in purpose, channel or types.",
	},
	OpSend: {
		Name: "send", Operands: "values...", Attrs: (*Transfer)(nil), Effect: Ordered, rule: sendRule,
		Doc: "Queues the values for this process's target, if it has one, or for the host. It does not wait.",
	},
	OpRecv: {
		Name: "recv", Operands: "otherwise...", Attrs: (*Transfer)(nil), Effect: Ordered, rule: recvRule,
		Doc: "Waits for the next values from this process's source or from the host, which must have the operands' types. A process with no source gets the operands.",
	},

	OpRequire: {
		Name: "require", Operands: "x condition values...", Attrs: (*Require)(nil), Effect: MayTrap, Since: Version11, rule: requireRule,
		Doc: "x, if every element of the condition holds. Otherwise traps with the message and the index of the first that does not, in row-major order. {0}, {1}, ... stand for the values at that index; each is a scalar, or has on every axis the condition's size or 1.",
	},
	OpAddV2: overflowing("add_v2", anyElements,
		"add, if overflow is wrap. If it is trap, the operands are integers, and the first sum that does not fit their type traps."),
	OpSubV2: overflowing("sub_v2", numbers,
		"sub, if overflow is wrap. If it is trap, the operands are integers, and the first difference that does not fit their type traps."),

	OpQuantizedDot: {
		Name: "quantized_dot", Operands: "x numbers tables...", Attrs: (*Quantized)(nil), Effect: Pure, Since: never, rule: quantizedDotRule,
		Doc: "The product of each matrix of x with the quantized one that has its number.",
	},
	OpQuantizedLookup: {
		Name: "quantized_lookup", Operands: "numbers tables...", Attrs: (*Quantized)(nil), Effect: Pure, Since: never, rule: quantizedLookupRule,
		Doc: "The rows of a quantized matrix that have those numbers.",
	},
	OpSize: {
		Name: "size", Attrs: (*SizeOf)(nil), Effect: Pure, Since: never, rule: sizeRule,
		Doc: "A symbolic size, as an i64.",
	},
	OpRecurrence: {
		Name: "recurrence", Operands: "state operands...", Attrs: (*Recurrence)(nil), Effect: Pure, Since: never, rule: recurrenceRule,
		Doc: "Every value of a state that the steps combine, in order, with each element of their operands.",
	},
	OpAttention: {
		Name: "attention", Operands: "query keys values lengths others...", Regions: "weigh", Attrs: (*Attention)(nil),
		Effect: Pure, Since: never, rule: attentionRule,
		Doc: "For each query, the sum of the values times the weights that the region makes of its products with the keys, and of its rows of the others.",
	},
}

func pointwise(name, operands string, accepted class, result elementRule, doc string) OpInfo {
	return OpInfo{Name: name, Operands: operands, Effect: Pure, Tags: Pointwise, Doc: doc, rule: pointwiseRule(accepted, result)}
}

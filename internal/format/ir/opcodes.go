package ir

// The opcodes. Numbers are stored in artifacts and never reused.
const (
	// Sources of values.
	OpConstant Op = 1
	OpIota     Op = 2
	OpDim      Op = 3

	// Pointwise, of two operands.
	OpAdd                  Op = 10
	OpSub                  Op = 11
	OpMul                  Op = 12
	OpDiv                  Op = 13
	OpRem                  Op = 14
	OpPow                  Op = 15
	OpMax                  Op = 16
	OpMin                  Op = 17
	OpAtan2                Op = 18
	OpAnd                  Op = 19
	OpOr                   Op = 20
	OpXor                  Op = 21
	OpShiftLeft            Op = 22
	OpShiftRightArithmetic Op = 23
	OpShiftRightLogical    Op = 24
	OpComplex              Op = 25
	OpCompare              Op = 26
	OpSelect               Op = 27

	// Pointwise, of one operand.
	OpAbs             Op = 30
	OpNeg             Op = 31
	OpSign            Op = 32
	OpNot             Op = 33
	OpPopcount        Op = 34
	OpLeadingZeros    Op = 35
	OpCeil            Op = 36
	OpFloor           Op = 37
	OpRoundAway       Op = 38
	OpRoundEven       Op = 39
	OpIsFinite        Op = 40
	OpSqrt            Op = 41
	OpRsqrt           Op = 42
	OpCbrt            Op = 43
	OpExp             Op = 44
	OpExpm1           Op = 45
	OpLog             Op = 46
	OpLog1p           Op = 47
	OpLogistic        Op = 48
	OpTanh            Op = 49
	OpSin             Op = 50
	OpCos             Op = 51
	OpTan             Op = 52
	OpErf             Op = 53
	OpReal            Op = 54
	OpImag            Op = 55
	OpConvert         Op = 56
	OpBitcast         Op = 57
	OpReducePrecision Op = 58

	// Rearrangement.
	OpBroadcast          Op = 70
	OpReshape            Op = 71
	OpTranspose          Op = 72
	OpReverse            Op = 73
	OpSlice              Op = 74
	OpPad                Op = 75
	OpConcat             Op = 76
	OpDynamicSlice       Op = 77
	OpDynamicUpdateSlice Op = 78
	OpGather             Op = 79
	OpScatter            Op = 80
	OpRepack             Op = 81

	// Reductions and products.
	OpReduce           Op = 90
	OpReduceWindow     Op = 91
	OpSelectAndScatter Op = 92
	OpSort             Op = 93
	OpTopK             Op = 94
	OpMap              Op = 95
	OpDot              Op = 96
	OpConv             Op = 97
	OpFFT              Op = 98

	// Random numbers.
	OpRNGBits Op = 100
	OpSeed    Op = 101

	// Linear algebra.
	OpCholesky           Op = 110
	OpTriangularSolve    Op = 111
	OpTridiagonalSolve   Op = 112
	OpLU                 Op = 113
	OpQR                 Op = 114
	OpHouseholderProduct Op = 115
	OpHessenberg         Op = 116
	OpSchur              Op = 117
	OpEigh               Op = 118
	OpEig                Op = 119
	OpSVD                Op = 120

	// Control and state.
	OpCall        Op = 130
	OpComposite   Op = 131
	OpWhile       Op = 132
	OpCase        Op = 133
	OpAssert      Op = 134
	OpUnreachable Op = 135
	OpCustomCall  Op = 136
	OpLoad        Op = 137
	OpStore       Op = 138

	// Communication.
	OpProcessID Op = 140
	OpExchange  Op = 141
	OpSend      Op = 142
	OpRecv      Op = 143

	// Checks of elements, since 1.1.
	OpRequire Op = 160
	OpAddV2   Op = 161
	OpSubV2   Op = 162
)

// Package onnx imports ONNX models.
//
// The op_*.go files hold a lowering for each operator, which serves all its
// versions: the default domain's, ONNX Runtime's com.microsoft, and ONNX-ML's.
// Types come from the lowerings alone. What a file declares of its inner values and
// outputs is not relied on, as it is often left over from the exporter's example.
//
// Three things in ONNX have no counterpart in the IR:
//
//   - Shapes are tensors. Package symbolic turns them into scalar sizes, and tells which are equal.
//   - Any dynamic size may be 1 and broadcast. Lowerings go through broadcast.go wherever the model chooses the shapes.
//   - Sequences and optionals are values. They exist only here, as lists of tensors (value.go, sequence.go).
//
// Exporters spell out layers that their opset has no operator for. layers.go finds these again.
package onnx

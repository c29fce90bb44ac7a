// Package lower builds, from Amber's primitives, the functions that several
// importers need: special functions, neural-network composites and NumPy-style
// conveniences. Like ir.Builder, it reports a bad operand by panicking with an *ir.Error.
package lower

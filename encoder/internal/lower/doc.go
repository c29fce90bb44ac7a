// Package lower builds, from the primitive ops, what more than one importer needs:
// NumPy's conveniences as methods of Array, the layers of neural networks as
// composites, and the special functions.
//
// Like ir.Builder, everything here reports a bad operand by panicking with an
// *ir.Error. Lowerings are naive about redundancy, which the planner removes.
package lower

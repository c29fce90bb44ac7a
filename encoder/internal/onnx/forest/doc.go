// Package forest lowers ensembles of decision trees to gathers and pointwise ops.
//
// Every test is first brought to one form, key > cut, on integer keys that
// are ordered as the features are (splits.go). Then rows pass through a tree in two stages:
//
//   - The top of the tree, with up to 32 or 64 exits, is crossed in one step. Each feature's
//     value selects a mask of the exits that it does not rule out, and the first exit that all the
//     masks leave is the one taken, as in Lucchese and others' QuickScorer (masks.go).
//     That is all there is to most boosted trees.
//   - From there all trees and rows advance together, a level at a time (walk.go).
package forest

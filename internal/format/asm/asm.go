// Package asm converts between modules and Amber assembly, the text of `amber dis` and `amber asm`.
//
//	var @total: f32 = 0
//
//	public func @main(%x: ?x3xf32) -> (?xf32) {
//	  %zero = constant 0 : f32                 ; a comment
//	  %sums = reduce %x, %zero axes=[1] (%a: f32, %b: f32) {
//	    %c = add %a, %b
//	    return %c
//	  }
//	  %n = dim %x                              ; axis=0, as zero attributes may be left out
//	  %ones = constant 1 : f32
//	  %row = broadcast %ones shape=[%n]        ; a dynamic size is a value
//	  %y = add %sums, %row : ?xf32             ; result types are optional
//	  return %y
//	}
//
// Ops and attributes have the names in the op table. Every instruction is
// checked as it is read. docs/assembly.md gives the grammar.
package asm

import "github.com/amber/amber/internal/format/ir"

// Listing is a module, and what else it takes to write the same artifact again.
type Listing struct {
	*ir.Module
	Compressed bool
}

// MustParse returns the verified module that text spells, and panics if there is none. It is for tests.
func MustParse(text string) *ir.Module {
	listing, err := Parse("asm", []byte(text))
	if err != nil {
		panic(err)
	}
	return listing.Module
}

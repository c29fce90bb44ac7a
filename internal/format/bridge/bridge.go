// Package bridge converts between the opaque format.Module and the IR within it.
package bridge

import (
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/format/ir"
)

// IR returns what m holds, which others may share and must not be changed.
func IR(m *format.Module) *ir.Module { return (*ir.Sealed)(m).Module() }

// Seal wraps a module that has passed ir.Verify.
func Seal(m *ir.Module) *format.Module { return (*format.Module)(ir.Seal(m)) }

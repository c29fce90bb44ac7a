//go:build !purego

package threaded

import "github.com/amber/amber/internal/kernel/cell"

// The generated table uses these names.
type (
	singles = []cell.Handler
	form    = cell.Form
	kind    = cell.Kind
)

var native = &cell.Handlers{Singles: singlesNEON, Common: commonNEON, Addresses: addressesNEON[:], Enter: enterNEON}

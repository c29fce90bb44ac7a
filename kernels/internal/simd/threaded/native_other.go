//go:build purego || !(amd64 || arm64)

package threaded

import "github.com/amber/amber/internal/kernel/cell"

var native *cell.Handlers

package mapped

import "errors"

// IsLazy says that Anonymous works, and that its memory costs nothing until it is written.
const IsLazy = false

// Anonymous fails, as WebAssembly has no mappings.
func Anonymous(int) (data []byte, free func() error, err error) {
	return nil, nil, errors.ErrUnsupported
}

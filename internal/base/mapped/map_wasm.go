package mapped

import "os"

// mapFile reads the file, as WebAssembly has no mappings.
func mapFile(f *os.File) (*File, error) {
	data, err := os.ReadFile(f.Name())
	return &File{Data: data}, err
}

package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/amber/amber/decoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/base/filekind"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/vm"
)

// artifact is a program to run. One in a regular file stays there, so that its
// weights are in memory only once and are checked as they are read.
type artifact struct {
	path     string
	isInFile bool
	data     []byte
}

// open loads the artifact or the source at path.
func (r *Runner) open(path string, options ...vm.Option) (a artifact, program *vm.Program, err error) {
	a = artifact{path: path, isInFile: isArtifactFile(path)}
	if a.isInFile {
		program, err = vm.Open(path, r.options(options)...)
		return a, program, err
	}
	if a.data, err = r.Artifact(path); err != nil {
		return a, nil, err
	}
	if program, err = r.Load(a.data, options...); err != nil {
		return a, nil, fmt.Errorf("%s: %w", Name(path), err)
	}
	return a, program, nil
}

// isArtifactFile protects the file, as Read does, if it is one.
func isArtifactFile(path string) bool {
	info, err := os.Stat(path)
	if err != nil || path == Stream || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	magic := make([]byte, len(filekind.ArtifactMagic))
	if _, err := io.ReadFull(f, magic); err != nil || string(magic) != filekind.ArtifactMagic {
		return false
	}
	protect(path, info)
	return true
}

func (a artifact) decode() (*decoder.File, error) {
	if a.isInFile {
		return decoder.Open(a.path)
	}
	return decoder.Read(a.data, format.Current())
}

// checkSeed warns if no op follows the seed.
func (a artifact) checkSeed() error {
	file, err := a.decode()
	if err != nil {
		return err
	}
	defer file.Close()
	for _, f := range bridge.IR(file.Module).Funcs {
		for in := range f.Body.All() {
			if in.Op.Has(ir.NondeterministicSeeded) {
				return nil
			}
		}
	}
	Warnf("--seed changes nothing: the program draws no random numbers of its own. One from JAX takes its key as an input")
	return nil
}

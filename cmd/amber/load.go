package main

import (
	"fmt"
	"io/fs"

	"github.com/amber/amber/decoder"
	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/base/filekind"
)

// readArtifact returns the artifact at path, or one made from the source there.
func readArtifact(path string) ([]byte, error) {
	data, err := cli.Read(path)
	if err != nil {
		return nil, err
	}
	return toArtifact(path, data)
}

func toArtifact(path string, data []byte) ([]byte, error) {
	if filekind.Of(data) == filekind.Artifact {
		return data, nil
	}
	module, err := compileSource(path, data, encoder.Fixed{})
	if err != nil {
		return nil, err
	}
	return encoder.Encode(module, encoder.Options{})
}

// compileSource imports the content of the file at path, which may refer to others in its folder.
func compileSource(path string, source []byte, fixed encoder.Fixed) (*format.Module, error) {
	var folder fs.FS
	if path != cli.Stream {
		folder = cli.Folder(path)
	}
	progress := startProgress("compiling " + cli.Name(path))
	module, warnings, err := fixed.CompileFS(folder, cli.Name(path), source)
	progress.stop()
	return warned(module, warnings, err)
}

// warned prints the warnings that came with a module.
func warned(module *format.Module, warnings []string, err error) (*format.Module, error) {
	for _, warning := range warnings {
		cli.Warnf("%s", warning)
	}
	return module, err
}

// decodeFile decodes what read returns for path, and returns those bytes too.
func decodeFile(path string, read func(string) ([]byte, error)) (*decoder.File, []byte, error) {
	artifact, err := read(path)
	if err != nil {
		return nil, nil, err
	}
	file, err := decoder.Read(artifact, format.Current())
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", cli.Name(path), err)
	}
	return file, artifact, nil
}

// verifyFile is decodeFile with a check of every byte, and of the digest.
func verifyFile(path string, read func(string) ([]byte, error)) (*decoder.File, []byte, error) {
	file, artifact, err := decodeFile(path, read)
	if err != nil {
		return nil, nil, err
	}
	if err := file.Verify(); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", cli.Name(path), err)
	}
	return file, artifact, nil
}

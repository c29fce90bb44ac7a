package main

import (
	"fmt"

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
	return toArtifact(cli.Name(path), data)
}

func toArtifact(name string, data []byte) ([]byte, error) {
	if filekind.Of(data) == filekind.Artifact {
		return data, nil
	}
	module, err := compileSource(name, data)
	if err != nil {
		return nil, err
	}
	return encoder.Encode(module, encoder.Options{})
}

func compileSource(name string, source []byte) (*format.Module, error) {
	progress := startProgress("compiling " + name)
	module, warnings, err := encoder.Compile(name, source)
	progress.stop()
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

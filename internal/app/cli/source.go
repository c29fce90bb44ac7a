package cli

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/amber/amber/internal/app/textfile"
	"github.com/amber/amber/internal/base/filekind"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// ReadTensors returns the members of a tensor file, or of a sharded checkpoint by its index. They are read-only.
func ReadTensors(path string) ([]tensor.Member, error) {
	data, err := Read(path)
	if err != nil {
		return nil, err
	}
	return decodeTensors(path, data)
}

// decodeTensors takes the content of path, since a pipe cannot be read again.
func decodeTensors(path string, data []byte) ([]tensor.Member, error) {
	return tensor.Read(Name(path), func(name string) ([]byte, error) {
		if name == Name(path) {
			return data, nil
		}
		return Read(name)
	})
}

// readSource reads a file, a literal, or values without a type.
func readSource(source string, ports []vm.Port) ([]offer, error) {
	quoted := fmt.Sprintf("%.60q", source)
	isFile := exists(source) || source == Stream
	if !isFile && strings.Contains(source, "=") {
		t, err := tensor.Parse(source)
		if err != nil {
			return nil, fmt.Errorf("%s is no file, and as a literal: %w", quoted, err)
		}
		return []offer{{typed(tensor.Member{Tensor: t}, quoted), quoted}}, nil
	}
	if !isFile && isValues(source) {
		read := func(port vm.Port) (*tensor.Tensor, error) { return textfile.Parse(source, port) }
		return []offer{{textfile.Member{Read: read}, quoted}}, nil
	}
	members, err := readFile(source, ports)
	offers := make([]offer, len(members))
	for i, m := range members {
		offers[i] = offer{m, Name(source)}
	}
	return offers, err
}

// isType reports whether the text before a = is meant as that of a literal.
func isType(text string) bool {
	text = strings.TrimSpace(text)
	_, err := tensor.ParseDType(text)
	return err == nil || text == "bool" || strings.IndexAny(text, "-0123456789") == 0
}

// isValues tells values from the name of a file that is missing.
func isValues(text string) bool {
	_, notNumber := tensor.ParseValues(tensor.C128, text)
	_, notBool := tensor.ParseValues(tensor.Bool, text)
	isList := strings.ContainsAny(text, "[,") && !strings.ContainsAny(text, `/\`)
	return text != "" && (notNumber == nil || notBool == nil || isList)
}

func readFile(path string, ports []vm.Port) ([]textfile.Member, error) {
	data, err := Read(path)
	if err != nil {
		return nil, err
	}
	if isText(path, data) {
		members, err := textfile.Decode(data, ports)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", Name(path), err)
		}
		return members, nil
	}
	tensors, err := decodeTensors(path, data)
	members := make([]textfile.Member, len(tensors))
	for i, m := range tensors {
		members[i] = typed(m, Name(path))
	}
	return members, err
}

func isText(path string, data []byte) bool {
	switch filekind.Of(data) {
	case filekind.Text, filekind.Assembly, filekind.UTF16:
		return true
	case filekind.Unknown: // as a few lines in an old Windows encoding may seem
		return strings.EqualFold(filepath.Ext(path), ".csv")
	}
	return false
}

var warnUntyped sync.Once

// typed offers a member that has its own shape and, unless NumPy left that out, its own element type.
func typed(m tensor.Member, source string) textfile.Member {
	return textfile.Member{Name: m.Name, Read: func(port vm.Port) (*tensor.Tensor, error) {
		t := m.As(port.DType)
		switch {
		case m.Untyped && t.DType() != port.DType:
			return nil, fmt.Errorf("expected %s, found bytes of another type that NumPy has no name for, such as f8 or i4", port.DType)
		case m.Untyped:
			warnUntyped.Do(func() { Warnf("%s does not say which one-byte type it holds: taking it as %s", source, port.DType) })
		}
		return t, nil
	}}
}

package cli

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// Bind reads files and literals, and returns a tensor for each port. Members go
// to the port with their name or, if called arr_N, to port N. Those without a
// name fill the remaining ports in order. Noun is "input" or "result".
func Bind(noun string, ports []vm.Port, sources []string) ([]*tensor.Tensor, error) {
	positions := map[string]int{}
	for i := range ports {
		positions["arr_"+strconv.Itoa(i)] = i
	}
	for i, port := range ports {
		positions[port.Name] = i
	}
	tensors := make([]*tensor.Tensor, len(ports))
	var unnamed []tensor.Member
	given := 0
	for _, source := range sources {
		members, err := readSource(source, positions)
		if err != nil {
			return nil, err
		}
		given += len(members)
		for _, m := range members {
			i, known := positions[m.Name]
			switch {
			case m.Name == "":
				unnamed = append(unnamed, m)
			case !known:
				return nil, fmt.Errorf("%s: expected %s, found one named %q", Name(source), describe(noun, ports), m.Name)
			case tensors[i] != nil:
				return nil, fmt.Errorf("%s: %s %d (%s) is given twice", Name(source), noun, i, ports[i].Name)
			default:
				tensors[i] = m.As(ports[i].DType)
			}
		}
	}
	for i := range tensors {
		if tensors[i] == nil && len(unnamed) > 0 {
			tensors[i], unnamed = unnamed[0].As(ports[i].DType), unnamed[1:]
		}
	}
	if missing := slices.Index(tensors, nil); missing >= 0 && given > 0 {
		return nil, fmt.Errorf("expected %s, found %d: %s is missing", describe(noun, ports), given, ports[missing].Name)
	}
	if given != len(ports) {
		return nil, fmt.Errorf("expected %s, found %d", describe(noun, ports), given)
	}
	return tensors, nil
}

// readSource reads FILE, LITERAL, NAME=FILE or NAME=LITERAL.
func readSource(source string, names map[string]int) ([]tensor.Member, error) {
	name, rest, hasEquals := strings.Cut(source, "=")
	if _, err := os.Stat(source); err == nil || !hasEquals {
		return ReadTensors(source)
	}
	if _, named := names[name]; named {
		members, err := readSource(rest, nil)
		if err != nil {
			return nil, err
		}
		if len(members) != 1 {
			return nil, fmt.Errorf("%s: expected one tensor for %s, found %d", Name(rest), name, len(members))
		}
		members[0].Name = name
		return members, nil
	}
	t, err := tensor.Parse(source)
	if err != nil {
		return nil, fmt.Errorf("%.60q is no file, and as a literal: %w", source, err)
	}
	return []tensor.Member{{Tensor: t}}, nil
}

// ReadTensors returns the members of a tensor file, which are read-only.
func ReadTensors(path string) ([]tensor.Member, error) {
	data, err := Read(path)
	if err != nil {
		return nil, err
	}
	members, err := tensor.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Name(path), err)
	}
	return members, nil
}

// describe returns "2 inputs (x: 3xf32, y: i32)".
func describe(noun string, ports []vm.Port) string {
	if len(ports) == 0 {
		return Count(0, noun)
	}
	const maxListed = 12
	var texts []string
	for _, port := range ports[:min(len(ports), maxListed)] {
		texts = append(texts, port.String())
	}
	if len(ports) > maxListed {
		texts = append(texts, "...")
	}
	return fmt.Sprintf("%s (%s)", Count(len(ports), noun), strings.Join(texts, ", "))
}

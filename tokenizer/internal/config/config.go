// Package config reads the components of a tokenizer.json: objects whose "type" says what their other fields mean.
package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// maxDepth bounds the nesting of sequences, each level of which reads its part of the file again.
const maxDepth = 16

// flatten returns the components that raw stands for, in order: none for null, and for
// a Sequence those in its field of the given name.
func flatten(raw json.RawMessage, field string, depth int) ([]component, error) {
	if len(raw) == 0 || string(raw) == "null" {
		return nil, nil
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(raw, &fields); err != nil {
		return nil, errors.New("not an object")
	}
	var kind string
	if err := json.Unmarshal(fields["type"], &kind); err != nil {
		return nil, errors.New(`no "type"`)
	}
	if kind != "Sequence" {
		return []component{{kind: kind, raw: raw}}, nil
	}
	if depth == maxDepth {
		return nil, fmt.Errorf("sequences nest more than %d deep", maxDepth)
	}
	var members []json.RawMessage
	if err := json.Unmarshal(fields[field], &members); err != nil {
		return nil, fmt.Errorf("a Sequence has no list %q", field)
	}
	var all []component
	for _, member := range members {
		components, err := flatten(member, field, depth+1)
		if err != nil {
			return nil, err
		}
		all = append(all, components...)
	}
	return all, nil
}

// A component is one step of a tokenizer, yet to be read.
type component struct {
	kind string
	raw  json.RawMessage
}

// Build makes a step of each component in raw. The settings that build gets are a copy
// of defaults, overwritten with the fields that the component has.
func Build[Settings, Step any](
	raw json.RawMessage, field string, defaults Settings, build func(kind string, settings Settings) (Step, error),
) ([]Step, error) {
	components, err := flatten(raw, field, 0)
	if err != nil {
		return nil, err
	}
	steps := make([]Step, len(components))
	for i, c := range components {
		settings := defaults
		if err = json.Unmarshal(c.raw, &settings); err == nil {
			steps[i], err = build(c.kind, settings)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.kind, err)
		}
	}
	return steps, nil
}

// ErrUnknownType is what a builder returns for a type that it does not know.
var ErrUnknownType = errors.New("this type is not supported")

// A Char is a string of one character.
type Char rune

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Char) UnmarshalText(text []byte) error {
	r, size := utf8.DecodeRune(text)
	if size == 0 || size != len(text) {
		return fmt.Errorf("%q is not one character", text)
	}
	*c = Char(r)
	return nil
}

// Metaspace holds the settings that the pre-tokenizer and the decoder of that name share.
type Metaspace struct {
	Replacement   Char   `json:"replacement"`
	PrependScheme string `json:"prepend_scheme"`
	// AddPrefixSpace is what older files have for a scheme. ByteLevel has it too.
	AddPrefixSpace bool `json:"add_prefix_space"`
}

// DefaultMetaspace is what a file that leaves the settings out means.
var DefaultMetaspace = Metaspace{Replacement: '▁', PrependScheme: "always", AddPrefixSpace: true}

// Prepends reports whether the replacement is ever put before a text.
func (m Metaspace) Prepends() bool { return m.AddPrefixSpace && m.PrependScheme != "never" }

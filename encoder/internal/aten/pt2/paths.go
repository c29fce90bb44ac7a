package pt2

import (
	"encoding/json"
	"fmt"
	"slices"
)

// CallSignature describes how forward's arguments flatten to the graph's user inputs.
type CallSignature struct {
	InSpec   string   `json:"in_spec"`
	ArgNames []string `json:"forward_arg_names"`
}

// tree is a serialized pytree: nested tuples, lists and dicts, with tensors or constants at the leaves.
type tree struct {
	Type     *string
	Context  json.RawMessage
	Children []tree `json:"children_spec"`
}

// InputPaths returns the way from forward's arguments to each user input, which is how
// guards name them: {"batch", "ids", "0"} for batch["ids"][0]. It returns nil if
// the archive does not say.
func (p *Program) InputPaths() [][]string {
	if len(p.Module.Calls) == 0 || p.Module.Calls[0].Signature == nil {
		return nil
	}
	signature := p.Module.Calls[0].Signature
	var root tree // of (args, kwargs)
	text := []byte(signature.InSpec)
	if checkJSONSize(text) != nil || json.Unmarshal(text, &[]any{new(int), &root}) != nil || len(root.Children) != 2 {
		return nil
	}
	arguments := slices.Concat(root.Children[0].Children, root.Children[1].Children)
	if len(arguments) != len(signature.ArgNames) {
		return nil
	}
	var paths [][]string
	for i, name := range signature.ArgNames {
		paths = arguments[i].appendPaths(paths, []string{name})
	}
	return paths
}

func (t tree) appendPaths(paths [][]string, prefix []string) [][]string {
	if t.Type == nil {
		return append(paths, slices.Clone(prefix))
	}
	keys := t.keys()
	for i, child := range t.Children {
		var key any = i
		if i < len(keys) {
			key = keys[i]
		}
		paths = child.appendPaths(paths, append(prefix, fmt.Sprint(key)))
	}
	return paths
}

// keys returns the keys of a dict, whose context is a JSON list inside a string.
func (t tree) keys() []any {
	var text string
	var keys []any
	if json.Unmarshal(t.Context, &text) != nil || json.Unmarshal([]byte(text), &keys) != nil {
		return nil
	}
	return keys
}

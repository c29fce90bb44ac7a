package pt2

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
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

// InputPaths returns, for each user input, the ways in which guards may reach it from forward's
// arguments: "batch/ids/0" for batch["ids"][0]. There are several, since the archive does not say
// whether an argument came through *args or **kwargs. It returns nil if it does not name them at all.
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
		name = name[:min(len(name), maxPath)]
		starred := "kwargs/" + name
		if cut := strings.LastIndexByte(name, '_'); cut >= 0 && i < len(root.Children[0].Children) {
			starred = name[:cut] + "/" + name[cut+1:]
		}
		for _, rest := range arguments[i].appendPaths(nil, "") {
			paths = append(paths, []string{name + rest, starred + rest, fmt.Sprint("flat_args/", len(paths))})
		}
	}
	return paths
}

// maxPath keeps a long key from being copied into the path of every leaf below it.
const maxPath = 1000

func (t tree) appendPaths(paths []string, prefix string) []string {
	if prefix = prefix[:min(len(prefix), maxPath)]; t.Type == nil {
		return append(paths, prefix)
	}
	keys := t.keys()
	for i, child := range t.Children {
		var key any = i
		if i < len(keys) {
			key = keys[i]
		}
		paths = child.appendPaths(paths, fmt.Sprint(prefix, "/", key))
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

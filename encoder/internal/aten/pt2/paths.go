package pt2

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// CallSignature describes how forward's arguments and results flatten to the graph's.
type CallSignature struct {
	InSpec   string   `json:"in_spec"`
	OutSpec  string   `json:"out_spec"`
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
	signature := p.forward()
	root, ok := parseTree(signature.InSpec) // of (args, kwargs)
	if !ok || len(root.Children) != 2 {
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
		for _, rest := range p.appendPaths(nil, arguments[i], "", "/") {
			paths = append(paths, []string{name + rest, starred + rest, fmt.Sprint("flat_args/", len(paths))})
		}
	}
	return paths
}

// ResultNames returns a name for each user output, from the keys and fields that lead to it. They are joined as
// export joins those of inputs: "state_h_0" for {"state": {"h": [x]}}. An output that only positions lead to has "".
func (p *Program) ResultNames() []string {
	root, ok := parseTree(p.forward().OutSpec)
	if !ok {
		return nil
	}
	names := p.appendPaths(nil, root, "", "_")
	for i, path := range names {
		names[i] = strings.TrimPrefix(path, "_")
		if strings.Trim(path, "_0123456789") == "" {
			names[i] = ""
		}
	}
	return names
}

// forward returns the signature of the top module, which is empty if the archive has none.
func (p *Program) forward() *CallSignature {
	if len(p.Module.Calls) == 0 || p.Module.Calls[0].Signature == nil {
		return &CallSignature{}
	}
	return p.Module.Calls[0].Signature
}

func parseTree(spec string) (root tree, ok bool) {
	text := []byte(spec)
	ok = checkJSONSize(text) == nil && json.Unmarshal(text, &[]any{new(int), &root}) == nil
	return root, ok
}

// maxPath keeps a long key from being copied into the path of every leaf below it.
const maxPath = 1000

func (p *Program) appendPaths(paths []string, t tree, prefix, separator string) []string {
	if prefix = prefix[:min(len(prefix), maxPath)]; t.Type == nil {
		return append(paths, prefix)
	}
	keys := p.keys(t)
	for i, child := range t.Children {
		var key any = i
		if i < len(keys) {
			key = keys[i]
		}
		paths = p.appendPaths(paths, child, fmt.Sprintf("%s%s%v", prefix, separator, key), separator)
	}
	return paths
}

// keys returns the keys or fields of a container, or nil for a sequence.
func (p *Program) keys(t tree) []any {
	var keys []any
	var text string
	if json.Unmarshal(t.Context, &text) != nil {
		var defaultDict struct {
			Keys []any `json:"dict_context"`
		}
		if json.Unmarshal(t.Context, &defaultDict) != nil {
			return nil
		}
		return defaultDict.Keys
	}
	// The context of a named tuple is its type's name. That of any other container is JSON inside the string.
	if tuple, ok := p.Module.NamedTuples[text]; ok {
		for _, field := range tuple.Fields[:min(len(tuple.Fields), len(t.Children))] {
			keys = append(keys, field)
		}
		return keys
	}
	if checkJSONSize([]byte(text)) != nil || json.Unmarshal([]byte(text), &keys) != nil || len(keys) == 0 {
		return nil
	}
	if fields, isDataclass := keys[0].([]any); isDataclass { // the fields that are set, then those that are None
		return fields
	}
	return keys
}

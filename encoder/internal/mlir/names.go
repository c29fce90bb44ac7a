package mlir

import "strings"

// Side is the arguments of a function, or its results.
type Side struct{ attrs, entryList string }

// The two sides.
var (
	Arguments = Side{"arg_attrs", "inputs"}
	Results   = Side{"res_attrs", "outputs"}
)

// Names returns what a function's attributes call each of count arguments or results, or "" where they do not say.
func (s Side) Names(function *Op, count int) []string {
	names := make([]string, count)
	entry, _ := function.Attrs.Get("tf.entry_function").(Dict)
	if list, ok := entry.Get(s.entryList).(String); ok && strings.Count(string(list), ",") == count-1 {
		names = strings.Split(string(list), ",")
	}
	list, _ := function.Attrs.Get(s.attrs).(Array)
	for i, attrs := range list[:min(len(list), count)] {
		dict, _ := attrs.(Dict)
		if name := nameIn(dict); name != "" {
			names[i] = name
		}
	}
	return names
}

func nameIn(attrs Dict) string {
	if path, _ := attrs.Get("tf_saved_model.index_path").(Array); len(path) == 1 {
		if name, ok := path[0].(String); ok {
			return string(name)
		}
	}
	if name, ok := attrs.Get("jax.result_info").(String); ok {
		if name == "" || name[0] == '[' || name[0] == '.' {
			return "result" + string(name) // JAX 0.4 wrote the path alone
		}
		return string(name)
	}
	for _, key := range [...]string{"jax.arg_info", "ml_program.identifier", "iree.abi.name", "onnx.name"} {
		if name, ok := attrs.Get(key).(String); ok {
			return string(name)
		}
	}
	return ""
}

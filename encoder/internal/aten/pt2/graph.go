package pt2

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/amber/amber/tensor"
)

// Program is the part of PyTorch's ExportedProgram that bears on what it computes.
type Program struct {
	Module struct {
		Graph     Graph
		Signature struct {
			Inputs  []Spec `json:"input_specs"`
			Outputs []Spec `json:"output_specs"`
		}
		Calls []struct {
			FQN       string
			Signature *CallSignature
		} `json:"module_call_graph"`
		NamedTuples map[string]struct {
			Fields []string `json:"field_names"`
		} `json:"treespec_namedtuple_fields"`
	} `json:"graph_module"`
	// Ranges is keyed by an expression in infix form, such as "2*s33".
	Ranges map[string]Range `json:"range_constraints"`
	// Guards are conditions on the inputs, as Python source.
	Guards        []string                   `json:"guards_code"`
	SchemaVersion struct{ Major, Minor int } `json:"schema_version"`
	TorchVersion  string                     `json:"torch_version"`
}

// Range has inclusive bounds; nil is no bound.
type Range struct {
	Min *Integer `json:"min_val"`
	Max *Integer `json:"max_val"`
}

// Spec says what one input or output of the top graph stands for. Its one key
// is the role: "user_input", "parameter", "buffer_mutation" and so on.
type Spec map[string]struct {
	Parameter string `json:"parameter_name"`
	Buffer    string `json:"buffer_name"`
	Constant  string `json:"tensor_constant_name"`
}

// Role returns the spec's role, and the name of the weight that it concerns, if any.
func (s Spec) Role() (role, weight string) {
	if len(s) == 1 {
		for role, names := range s {
			return role, names.Parameter + names.Buffer + names.Constant
		}
	}
	return "", ""
}

// Graph is a list of nodes in order of execution, over named values.
type Graph struct {
	Inputs  []Argument
	Outputs []Argument
	Nodes   []Node
	Tensors map[string]*TensorMeta `json:"tensor_values"`
	SymInts map[string]SymInt      `json:"sym_int_values"`
	// SymBools is read for its keys alone.
	SymBools map[string]struct{} `json:"sym_bool_values"`
}

// Node is one call of an operator.
type Node struct {
	Target   string
	Inputs   []Input
	Outputs  []Argument
	Metadata struct {
		ModuleStack string `json:"nn_module_stack"`
		StackTrace  string `json:"stack_trace"`
	}
}

// Input is an argument of a node. Those of higher-order operators have no name, unless they came by keyword.
type Input struct {
	Name string
	Arg  Argument
	Kind int
}

// Positional reports whether the argument was passed by position.
func (in Input) Positional() bool { return in.Name == "" || in.Kind == 1 }

// Layer returns the path and class of the innermost module that made the call.
// The path of the top module is empty.
func (n *Node) Layer() (path, class string) {
	stack := n.Metadata.ModuleStack
	fields := strings.Split(stack[strings.LastIndexByte(stack, ';')+1:], ",")
	if len(fields) < 3 {
		return "", ""
	}
	class = fields[len(fields)-1]
	return fields[len(fields)-2], class[strings.LastIndexByte(class, '.')+1:]
}

// TensorMeta is what export recorded about a tensor. Strides and offset are in elements.
type TensorMeta struct {
	DType   ScalarType
	Sizes   []SymInt
	Strides []SymInt
	Offset  SymInt `json:"storage_offset"`
	Layout  int
	Device  struct{ Type string }
}

const stridedLayout = 7

// Element returns the tensor's element type, or says why Amber has no such tensor.
func (m *TensorMeta) Element() (tensor.DType, error) {
	if m.Layout != stridedLayout {
		return 0, fmt.Errorf("expected a dense tensor, found layout %d: sparse tensors are not supported", m.Layout)
	}
	return m.DType.DType()
}

// SymInt is a number, or an expression over symbols in SymPy's srepr form.
type SymInt struct {
	Int  int64 `json:"as_int"`
	Expr *struct {
		Text string `json:"expr_str"`
		// Hint is the value for the example inputs; a size that depends on data has none.
		Hint *struct {
			Int int64 `json:"as_int"`
		}
	} `json:"as_expr"`
}

// Example returns the value that s had during export, if it had one.
func (s SymInt) Example() (int64, bool) {
	switch {
	case s.Expr == nil:
		return s.Int, true
	case s.Expr.Hint != nil:
		return s.Expr.Hint.Int, true
	}
	return 0, false
}

func (s SymInt) String() string {
	if s.Expr != nil {
		return strconv.Quote(s.Expr.Text)
	}
	return strconv.FormatInt(s.Int, 10)
}

// ScalarType is the export schema's code for an element type, which is not c10's.
type ScalarType int64

var dtypes = map[ScalarType]tensor.DType{
	1: tensor.U8, 2: tensor.I8, 3: tensor.I16, 4: tensor.I32, 5: tensor.I64,
	6: tensor.F16, 7: tensor.F32, 8: tensor.F64, 10: tensor.C64, 11: tensor.C128,
	12: tensor.Bool, 13: tensor.BF16, 28: tensor.U16,
	29: tensor.F8E4M3FN, 30: tensor.F8E5M2, 31: tensor.F8E4M3FNUZ, 32: tensor.F8E5M2FNUZ,
	33: tensor.F8E8M0FNU, 34: tensor.U32, 35: tensor.U64,
}

// DType returns the element type with this code.
func (s ScalarType) DType() (tensor.DType, error) {
	d, ok := dtypes[s]
	if !ok {
		return 0, fmt.Errorf("expected an element type that Amber supports, found PyTorch's code %d", s)
	}
	return d, nil
}

package pt2

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Kind says which fields of an Argument are set.
type Kind uint8

// The kinds of argument. Element types, layouts and memory formats are Int, by their codes.
const (
	None     Kind = iota
	Tensor        // Text names it
	Symbolic      // Text names an integer, float or boolean computed at run time
	Bool          // Int is 0 or 1
	Int
	Float
	Complex // Float and Imag
	String  // Text
	List
	Subgraph
	Operator // Text is a target
	Opaque   // a custom object or the like; Text says what
)

// Argument is an operand or result of a node: the schema's thirty-way union, reduced to its meanings.
type Argument struct {
	Kind        Kind
	Text        string
	Int         int64
	Float, Imag float64
	List        []Argument
	Graph       *Graph
}

// UnmarshalJSON decodes a union: an object whose one key names the alternative.
func (a *Argument) UnmarshalJSON(text []byte) error {
	var union map[string]json.RawMessage
	if err := json.Unmarshal(text, &union); err != nil {
		return err
	}
	if len(union) == 1 {
		for key, body := range union {
			return a.decode(key, body)
		}
	}
	return fmt.Errorf("expected an argument with one alternative, found %.60q", text)
}

func (a *Argument) decode(key string, body []byte) error {
	var fields struct {
		Name, Type string
		Real, Imag float
		Graph      *Graph
	}
	switch key {
	case "as_none":
		return nil
	case "as_name":
		a.Kind = Symbolic
		return json.Unmarshal(body, &a.Text)
	case "as_operator":
		a.Kind = Operator
		return json.Unmarshal(body, &a.Text)
	case "as_string":
		a.Kind = String
		return json.Unmarshal(body, &a.Text)
	case "as_int", "as_scalar_type", "as_memory_format", "as_layout":
		a.Kind = Int
		return json.Unmarshal(body, (*Integer)(&a.Int))
	case "as_float":
		a.Kind = Float
		return json.Unmarshal(body, (*float)(&a.Float))
	case "as_bool":
		var set bool
		err := json.Unmarshal(body, &set)
		*a = Boolean(set)
		return err
	case "as_sym_int", "as_sym_float", "as_sym_bool", "as_optional_tensor":
		return a.UnmarshalJSON(body)
	case "as_tensors", "as_ints", "as_floats", "as_bools", "as_strings",
		"as_sym_ints", "as_sym_floats", "as_sym_bools", "as_optional_tensors":
		return a.decodeList(strings.TrimSuffix(key, "s"), body)
	case "as_int_lists", "as_float_lists":
		return a.decodeList(strings.TrimSuffix(key, "_lists")+"s", body)
	case "as_tensor", "as_device", "as_complex", "as_graph":
		if err := json.Unmarshal(body, &fields); err != nil {
			return err
		}
	}
	switch {
	case key == "as_tensor":
		*a = Argument{Kind: Tensor, Text: fields.Name}
	case key == "as_device":
		*a = Argument{Kind: String, Text: fields.Type}
	case key == "as_complex":
		*a = Argument{Kind: Complex, Float: float64(fields.Real), Imag: float64(fields.Imag)}
	case key == "as_graph" && fields.Graph != nil:
		*a = Argument{Kind: Subgraph, Graph: fields.Graph}
	default:
		*a = Argument{Kind: Opaque, Text: strings.TrimPrefix(key, "as_")}
	}
	return nil
}

func (a *Argument) decodeList(key string, body []byte) error {
	var items []json.RawMessage
	if err := json.Unmarshal(body, &items); err != nil {
		return err
	}
	a.Kind, a.List = List, make([]Argument, len(items))
	for i, item := range items {
		if err := a.List[i].decode(key, item); err != nil {
			return err
		}
	}
	return nil
}

// Boolean returns the argument for a truth value.
func Boolean(set bool) Argument {
	if set {
		return Argument{Kind: Bool, Int: 1}
	}
	return Argument{Kind: Bool}
}

// Integer is a Python integer, which saturates at the limits of int64. Export's bounds on sizes can be beyond them.
type Integer int64

func (n *Integer) UnmarshalJSON(text []byte) error {
	x, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return fmt.Errorf("expected an integer, found %.40q", text)
	}
	*n = Integer(x)
	return nil
}

// float is a JSON number, or one of the strings "Infinity", "-Infinity" and "NaN".
type float float64

func (f *float) UnmarshalJSON(text []byte) error {
	x, err := strconv.ParseFloat(strings.Trim(string(text), `"`), 64)
	if err != nil {
		return fmt.Errorf("expected a floating-point number, found %.40q", text)
	}
	*f = float(x)
	return nil
}

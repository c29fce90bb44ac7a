package aten

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/amber/amber/encoder/internal/aten/pt2"
	"github.com/amber/amber/internal/format/ir"
)

// isCustom reports whether a target is an operator of a library other than PyTorch itself.
func isCustom(target string) bool {
	name, isOperator := strings.CutPrefix(target, targetPrefix)
	namespace, _, _ := strings.Cut(name, ".")
	return isOperator && !slices.Contains([]string{"aten", "prim", "prims", "higher_order", "export"}, namespace)
}

// hostName spells "torch.ops.lib.blur.default" as torch.library does: "lib::blur".
func hostName(target string) string {
	return strings.Replace(strings.TrimSuffix(strings.TrimPrefix(target, targetPrefix), ".default"), ".", "::", 1)
}

// callHost calls the host function that stands for a custom operator. It gets the tensors and the computed numbers
// in order. Its config is a JSON object of all the arguments, in which each of those is {"arg": its position}.
// It returns the outputs, and then the new value of each written tensor.
func (c *call) callHost(target string, inputs []pt2.Input, values []value, outputs []pt2.Argument, written []*alias) []value {
	var args []*ir.Value
	config := map[string]any{}
	for i, input := range inputs {
		config[cmp.Or(input.Name, strconv.Itoa(i))] = c.hostArgument(values[i], &args)
	}
	text, err := json.Marshal(config)
	c.Need(err == nil, "%v", err)
	host := &ir.CustomCall{Name: hostName(target), Config: string(text)}
	var places []int
	for i, output := range outputs {
		if output.Kind == pt2.Tensor || output.Kind == pt2.Symbolic {
			host.Results = append(host.Results, c.typeOf(c.graph, output))
			places = append(places, i)
		}
	}
	for _, t := range written {
		host.Results = append(host.Results, t.typ)
	}
	c.refuseHiddenWrites(values, len(host.Results))
	returned := c.Arrays(c.HostCall(host, args))
	results := make([]value, len(outputs))
	for i, place := range places {
		results[place] = returned[i]
	}
	for i, t := range written {
		t.write(returned[len(places)+i])
	}
	return results
}

// refuseHiddenWrites fails on a call that can only be there to write to an argument. A plain export does not say to which.
func (c *call) refuseHiddenWrites(values []value, results int) {
	ordered := slices.ContainsFunc(c.node.Inputs, func(input pt2.Input) bool { return input.Name == "" }) // by with_effects
	takesTensor := slices.ContainsFunc(values, func(v value) bool { _, ok := v.(*alias); return ok })
	if results == 0 && takesTensor && !ordered {
		c.Failf("a custom operator without results writes to its arguments, and this export does not say to which: " + decompose)
	}
}

// hostArgument returns an argument as the config has it, and adds to args what is computed as the program runs.
func (c *call) hostArgument(v value, args *[]*ir.Value) any {
	switch v := v.(type) {
	case *alias, symbol:
		*args = append(*args, c.array(v).Value)
		return map[string]int{"arg": len(*args) - 1}
	case []value:
		return each(v, func(item value) any { return c.hostArgument(item, args) })
	case complex128:
		return []any{c.hostArgument(real(v), args), c.hostArgument(imag(v), args)}
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) { // JSON has no such numbers
			return strconv.FormatFloat(v, 'g', -1, 64)
		}
	case *pt2.Graph:
		c.Failf("a custom operator cannot take a graph")
	}
	return v
}

// functionalized calls a custom operator that writes to some of its arguments. Those are views
// of the bases, whose new values follow the operator's own results.
func functionalized(c *call) []value {
	target := as[string](c.importer, c.at(0), "an operator")
	c.Need(isCustom(target), "expected a custom operator, found %s", displayName(target))
	keywords := map[string]value{}
	for i, input := range c.node.Inputs {
		keywords[input.Name] = c.args[i]
	}
	bases := each(as[[]value](c.importer, keywords["_all_bases"], "a list"), func(v value) value {
		t := as[*alias](c.importer, v, "a tensor")
		return own(t.read(), t.meta)
	})
	c.Need(len(bases) <= len(c.outputs), "expected a result for each of %d bases", len(bases))

	var inputs []pt2.Input
	var values []value
	var written []*alias
	for _, input := range c.node.Inputs[1:] {
		v := keywords[input.Name]
		if prefix, isWritten := strings.CutSuffix(input.Name, "_base_index"); isWritten {
			input.Name = strings.TrimPrefix(prefix, "_")
			if v != nil {
				t := c.writtenView(bases, func(suffix string) value { return keywords[prefix+suffix] })
				written = append(written, t)
				v = t
			}
		} else if strings.HasPrefix(input.Name, "_") {
			continue
		}
		inputs = append(inputs, input)
		values = append(values, v)
	}
	count := len(c.outputs) - len(bases)
	results := c.callHost(target, inputs, values, c.outputs[:count], written)
	return append(results, bases...)
}

// writtenView returns the part of a base that auto_functionalized describes in the keywords of one argument.
func (c *call) writtenView(bases []value, keyword func(suffix string) value) *alias {
	index := c.intOf(keyword("_base_index"))
	c.Need(index >= 0 && index < len(bases), "there is no base %d", index)
	base := bases[index].(*alias)
	sizes := func(suffix string) []ir.Size {
		return each(as[[]value](c.importer, keyword(suffix), "a list"), c.sizeOf)
	}
	switch {
	case keyword("_slice_dim") != nil:
		axis := c.intOf(keyword("_slice_dim"))
		start, end := c.bounds(c.sizeOf(keyword("_slice_start")), c.sizeOf(keyword("_slice_end")), base.read().Dim(axis))
		return base.through(block(axis, start, c.SubSize(end, start)))
	case keyword("_size") != nil:
		m := c.memory(base)
		return m.vector.through(c.addressing(m, sizes("_size"), sizes("_stride"), c.sizeOf(keyword("_storage_offset"))))
	}
	return base
}

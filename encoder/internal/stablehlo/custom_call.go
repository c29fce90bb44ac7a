package stablehlo

import (
	"regexp"
	"slices"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
)

var customCallOps = opTable{
	"custom_call": {operands: variadic, types: anyValues, lower: customCall, doc: "what its target means, if Amber knows it; else custom_call, with a warning"},
}

// typedFFI is the version of the custom call API whose configuration is a dictionary, and the latest.
const typedFFI = 4

var pythonCallback = regexp.MustCompile(`^xla_(ffi_)?(partitioned_)?(buffer_)?python_[cg]pu_callback$`)

func customCall(c *site) []*ir.Value {
	target, config := c.string("call_target_name"), c.backendConfig()
	c.checkLayouts()
	c.checkAliases()
	for _, known := range []map[string]lowering{checkCalls, customCalls} {
		if lower := known[target]; lower != nil {
			return lower(c)
		}
	}
	if pythonCallback.MatchString(target) && len(c.results) == 0 {
		c.Warnf("a Python callback without results, such as jax.debug.print, is left out")
		return nil
	}
	return c.HostCall(&ir.CustomCall{Name: target, Config: config, Results: c.results, Pure: !c.bool("has_side_effect")}, c.args)
}

// backendConfig returns what a host function gets as its configuration: the string as it is, or the dictionary as JSON.
func (c *site) backendConfig() string {
	version := c.intOr("api_version", 1)
	c.Need(0 <= version && version <= typedFFI, "expected an api_version from 0 to %d, found %d", typedFFI, version)
	if _, ok := c.dict.Get("backend_config").(mlir.Dict); ok {
		c.Need(version == typedFFI, "expected backend_config as a string for api_version %d, found a dictionary", version)
		return c.json("backend_config")
	}
	if config := c.stringOr("backend_config", ""); config != "" {
		c.Need(version != typedFFI, "expected backend_config as a dictionary for api_version %d, found a string", version)
		return config
	}
	return c.json("mhlo.backend_config")
}

// checkLayouts checks the layouts that a call asks for. They change no logical value.
func (c *site) checkLayouts() {
	if len(c.array("operand_layouts")) == 0 && len(c.array("result_layouts")) == 0 {
		return
	}
	results := c.resultTypes()
	if len(results) == 1 {
		if tuple, ok := results[0].(*mlir.Tuple); ok {
			results = tuple.Elems
		}
	}
	c.checkLayoutsOf("operand_layouts", c.operandTypes())
	c.checkLayoutsOf("result_layouts", results)
}

func (c *site) checkLayoutsOf(name string, types []mlir.Type) {
	layouts := c.rows(name)
	c.Need(len(layouts) == len(types), "expected %d entries in %s, found %d", len(types), name, len(layouts))
	for i, layout := range layouts {
		switch t := types[i].(type) {
		case *mlir.Tuple:
			c.Failf("%s: a tuple cannot have a layout", name)
		case *mlir.Tensor:
			c.Need(t.Unranked || slices.Equal(slices.Sorted(slices.Values(layout)), ir.Axes(len(t.Shape))),
				"%s: expected a permutation of the axes of %s, found %v", name, t, layout)
		default:
			c.Need(!isToken(t) || len(layout) == 0, "%s: a token cannot have a layout", name)
		}
	}
}

// checkAliases checks which results may share memory with operands. A host function returns fresh tensors regardless.
func (c *site) checkAliases() {
	var output mlir.Type = &mlir.Tuple{Elems: c.resultTypes()}
	if len(c.op.Results) == 1 {
		output = c.op.Results[0].Type
	}
	for i := range c.array("output_operand_aliases") {
		alias := c.entry("output_operand_aliases", i)
		index := alias.int("operand_index")
		c.Need(0 <= index && index < len(c.op.Operands), "an alias names operand %d of %d", index, len(c.op.Operands))
		operand, _ := c.element(c.op.Operands[index].Type, alias.intsOr("operand_tuple_indices", nil))
		result, _ := c.element(output, alias.intsOr("output_tuple_indices", nil))
		c.Need(compatible(operand, result), "an operand of type %s cannot alias a result of type %s", operand, result)
	}
}

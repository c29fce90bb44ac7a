package aten

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder/internal/aten/pt2"
	frame "github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// TestSchemasAreCurrent fails until scripts/schemas.py has been run after a change to the tables.
func TestSchemasAreCurrent(t *testing.T) {
	unused := lowerings()
	for _, op := range operators() {
		assert.NotNil(t, op.lowering, op.name)
		delete(unused, op.base)
	}
	assert.Empty(t, slices.Sorted(maps.Keys(unused)))
}

func TestNoNameHasTwoLowerings(t *testing.T) {
	count := 0
	for _, table := range tables() {
		for names := range table {
			count += len(strings.Fields(names))
		}
	}
	assert.Len(t, lowerings(), count)
}

func TestEveryLoweringHasARecordedCase(t *testing.T) {
	called := map[string]bool{"sym_numel": true, "sym_stride": true} // export rewrites these: see TestSizesThatExportRewrites
	for _, archive := range archives(t) {
		for _, node := range nodes(&archive.Program.Module.Graph) {
			if op := operators()[node.Target]; op != nil {
				called[op.base] = true
			}
		}
	}
	var untested []string
	for _, table := range tables() {
		for names := range table {
			if !slices.ContainsFunc(strings.Fields(names), func(name string) bool { return called[name] }) {
				untested = append(untested, names)
			}
		}
	}
	assert.Empty(t, untested)
}

func TestCoreIsComplete(t *testing.T) {
	core := slices.DeleteFunc(Ops(), func(op ir.SourceOp) bool { return op.Tags&ir.Core == 0 })
	assert.Len(t, core, 192)
}

func TestTagsMatchTheSharedTable(t *testing.T) {
	text, err := os.ReadFile("../../../../shared/cases/aten/ops.tsv")
	if err != nil {
		t.Skip("no ../shared/cases/aten/ops.tsv")
	}
	known := (^ir.Tags(0)).Names()
	for line := range strings.Lines(string(text)) {
		if row := strings.Split(line, "\t"); strings.HasPrefix(row[0], "torch.ops.aten.") {
			require.Contains(t, operators(), row[0])
			want := slices.DeleteFunc(strings.Split(row[5], ","), func(tag string) bool { return !slices.Contains(known, tag) })
			assert.ElementsMatch(t, want, operators()[row[0]].tags.Names(), row[0])
		}
	}
}

// TestTagsDescribeTheLowerings checks, on every recorded call, that what a tag promises is what the planner gets.
func TestTagsDescribeTheLowerings(t *testing.T) {
	seen := ir.Tags(0)
	for name, archive := range archives(t) {
		m, _, err := importArchive(name, archive)
		require.NoError(t, err, name)
		for _, f := range m.Funcs {
			for in := range f.Body.All() {
				if op := operators()[targetPrefix+in.Loc.Op]; op != nil {
					seen |= op.tags
					checkTags(t, op, in, strings.HasPrefix(name, "operators/"))
				}
			}
		}
	}
	assert.Equal(t, []string{"nondeterministic_bitwise"}, (^seen).Names(), "tags without a recorded call")
}

// checkTags judges an instruction that op emitted. In a plain program every input is static, and nothing is written.
func checkTags(t *testing.T, op *operator, in *ir.Instr, plain bool) {
	if in.Op.Has(ir.NondeterministicSeeded) {
		assert.NotZero(t, op.tags&ir.NondeterministicSeeded, "%s draws random numbers", op.name)
	}
	if !plain || op.tags&ir.Core == 0 {
		return
	}
	checksDivisor := slices.Contains([]string{"div", "fmod", "remainder"}, op.base)
	if op.tags&ir.Pointwise != 0 && !checksDivisor {
		assert.True(t, in.Op.Has(ir.Pointwise|ir.ViewCopy) || in.Op == ir.OpConstant || in.Op == ir.OpComposite, "%s emits %s", op.name, in.Op)
	}
	staticOperands := !slices.ContainsFunc(in.Args, func(v *ir.Value) bool { return !v.IsStatic() })
	if len(in.Sizes) > 0 && staticOperands && op.base != "sym_storage_offset" { // which replays its operand's views
		assert.NotZero(t, op.tags&ir.DynamicOutputShape, "%s takes a size from data", op.name)
	}
}

func TestSchemaSyntax(t *testing.T) {
	op := parseSchema(`aten::f.out(Tensor(a -> *) self, Tensor?[] indices, int[2] stride=[1, 2], SymInt[]? size=None, *, str mode="a, b", float eps=1.0000000000000001e-05, Tensor(b!) out) -> (Tensor(b!) out, Tensor)`)
	assert.Equal(t, "aten.f.out", op.name)
	assert.Equal(t, []int{6}, op.destinations)
	assert.Equal(t, []param{
		{name: "self", kind: "Tensor", aliasSet: "a"},
		{name: "indices", kind: "Tensor", list: true, optionalItems: true},
		{name: "stride", kind: "int", list: true, hasDefault: true, fallback: []value{int64(1), int64(2)}},
		{name: "size", kind: "SymInt", list: true, optional: true, hasDefault: true},
		{name: "mode", kind: "str", keyword: true, hasDefault: true, fallback: "a, b"},
		{name: "eps", kind: "float", keyword: true, hasDefault: true, fallback: 1e-5},
		{name: "out", kind: "Tensor", keyword: true, aliasSet: "b", written: true},
	}, op.params)
}

func TestPromote(t *testing.T) {
	for _, row := range [][3]tensor.DType{
		{tensor.Bool, tensor.U8, tensor.U8}, {tensor.U8, tensor.I8, tensor.I16}, {tensor.U8, tensor.I16, tensor.I16},
		{tensor.I64, tensor.F16, tensor.F16}, {tensor.F16, tensor.BF16, tensor.F32}, {tensor.F32, tensor.F64, tensor.F64},
		{tensor.F32, tensor.C64, tensor.C64}, {tensor.F64, tensor.C64, tensor.C128}, {ir.Opaque, tensor.I32, tensor.I32},
	} {
		assert.Equal(t, row[2], promote(row[0], row[1]))
		assert.Equal(t, row[2], promote(row[1], row[0]))
	}
}

func TestUnsupportedOperatorsShareOneMessage(t *testing.T) {
	node := func(target, layer string) pt2.Node {
		n := pt2.Node{Target: "torch.ops." + target}
		n.Metadata.ModuleStack = "L__self__,,Net;" + layer
		return n
	}
	graph := &pt2.Graph{Nodes: []pt2.Node{
		node("aten.relu.default", "a,a,torch.nn.ReLU"),
		node("aten.to_mkldnn.default", "head,head,models.Detector"),
		node("aten.to_mkldnn.default", "tail,tail\x1b[2J,models.Detector"),
		node("aten.smm.default", ""),
	}}
	assert.Equal(t, `unsupported operators (2):
  aten.smm.default, in the top module [decomposes]
  aten.to_mkldnn.default, in Detector head, Detector tail\x1b[2J
to replace those that decompose with simpler ones, save torch.export.export(model, args).run_decompositions()`, unsupportedIn(graph).String())

	graph.Nodes = graph.Nodes[:2]
	assert.NotContains(t, unsupportedIn(graph).String(), "run_decompositions")

	graph.Nodes = append(graph.Nodes, pt2.Node{Target: "torch._functorch.predispatch._add_batch_dim"})
	assert.Regexp(t, "uses torch.vmap.*run_decompositions", unsupportedIn(graph).String())
}

func TestLocationIsTheUsersLine(t *testing.T) {
	node := &pt2.Node{Target: "torch.ops.aten.linear.default"}
	node.Metadata.ModuleStack = "L__self__,,Net;L__self__fc,fc,torch.nn.Linear"
	node.Metadata.StackTrace = `File "net.py", line 12, in forward
    return self.fc(x)
  File "/lib/torch/nn/modules/linear.py", line 134, in forward`
	assert.Equal(t, "net.py:12:1: aten.linear.default (Linear fc)", (&importer{Frame: frame.New("", "aten")}).locate(node).String())
}

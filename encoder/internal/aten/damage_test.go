package aten

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder/internal/aten/pt2"
	"github.com/amber/amber/internal/format/ir"
)

var rounds = flag.Int("damage", 20, "how many times to damage each recorded graph")

// TestDamagedGraphs changes one thing at a time in each recorded graph. The importer may
// refuse the result, but must not panic, and what it accepts must verify.
func TestDamagedGraphs(t *testing.T) {
	all := archives(t)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		random := rand.New(rand.NewPCG(1, uint64(len(name))))
		for round := range *rounds {
			undo := damage(random, &all[name].Program.Module.Graph)
			func() {
				defer func() {
					if r := recover(); r != nil {
						t.Errorf("%s, round %d: %v\n%s", name, round, r, debug.Stack())
					}
				}()
				if m, _, err := importArchive(name, all[name]); err == nil {
					require.NoError(t, ir.Verify(m), "%s, round %d", name, round)
				}
			}()
			undo()
		}
	}
}

func pick[T any](random *rand.Rand, items ...T) T { return items[random.IntN(len(items))] }

func replace[T any](place *T, with T) (undo func()) {
	old := *place
	*place = with
	return func() { *place = old }
}

func damage(random *rand.Rand, graph *pt2.Graph) (undo func()) {
	all := nodes(graph)
	if len(all) == 0 || len(graph.Tensors) == 0 {
		return func() {}
	}
	node, name := pick(random, all...), pick(random, slices.Sorted(maps.Keys(graph.Tensors))...)
	integer := pt2.Argument{Kind: pt2.Int, Int: pick[int64](random, 0, 1, -1, 2, -3, 7, 1<<40, math.MaxInt64, math.MinInt64)}
	switch meta := graph.Tensors[name]; random.IntN(8) {
	case 0:
		sizes := slices.Repeat([]pt2.SymInt{{Int: pick[int64](random, 0, 1, 3)}}, random.IntN(7))
		return replace(meta, pt2.TensorMeta{DType: meta.DType, Sizes: sizes, Strides: sizes, Layout: meta.Layout})
	case 1:
		return replace(&meta.DType, pick[pt2.ScalarType](random, 1, 5, 6, 7, 10, 12, 29, 99))
	case 2:
		return replace(&node.Outputs, slices.Repeat(node.Outputs, pick(random, 0, 2)))
	}
	if len(node.Inputs) == 0 {
		return func() {}
	}
	i := random.IntN(len(node.Inputs))
	arg := &node.Inputs[i].Arg
	switch random.IntN(5) {
	case 0:
		return replace(&node.Inputs, slices.Delete(slices.Clone(node.Inputs), i, i+1))
	case 1:
		return replace(&arg.List, slices.Repeat(arg.List[:random.IntN(len(arg.List)+1)], pick(random, 1, 2)))
	case 2:
		if len(arg.List) > 0 {
			arg = &arg.List[random.IntN(len(arg.List))]
		}
		return replace(arg, integer)
	}
	return replace(arg, pick(random, integer, pt2.Argument{}, pt2.Boolean(arg.Int == 0), pt2.Argument{Kind: pt2.Tensor, Text: name},
		pt2.Argument{Kind: pt2.Float, Float: math.NaN()}, pt2.Argument{Kind: pt2.String, Text: "?"}, pt2.Argument{Kind: pt2.List}))
}

// FuzzImport changes the graph of a recorded program, and keeps its weights.
func FuzzImport(f *testing.F) {
	names := []string{"Weights", "control_flow", "derived_sizes", "writes_through_views"}
	for i, name := range names {
		data := Program(f, name)
		members, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		require.NoError(f, err)
		f.Add(uint8(i), ReadFile(f, members, "archive/models/model.json"))
	}
	f.Fuzz(func(t *testing.T, i uint8, graph []byte) {
		archive := ReadOne(t, Program(t, names[int(i)%len(names)]))
		if archive.Program = (pt2.Program{}); json.Unmarshal(graph, &archive.Program) != nil {
			return
		}
		if m, _, err := importArchive("fuzzed.pt2", archive); err == nil {
			require.NoError(t, ir.Verify(m))
		}
	})
}

package main

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/format/ir"
)

// graph writes a module's data flow in Graphviz's language, with a box for each function and region.
type graph struct {
	*bufio.Writer // which keeps the first error for Flush
	count         int
	nodes         map[*ir.Value]int
	edges         [][2]int
}

func writeGraph(w io.Writer, m *ir.Module) error {
	g := &graph{Writer: bufio.NewWriter(w), nodes: map[*ir.Value]int{}}
	fmt.Fprintln(g, "digraph amber {\nnode [shape=box, fontname=monospace]")
	for _, f := range m.Funcs {
		g.region(f.Body, "function "+f.Name, f.ParamNames)
	}
	// Inside a box, an edge would pull in the node at its other end.
	for _, edge := range g.edges {
		fmt.Fprintf(g, "n%d -> n%d\n", edge[0], edge[1])
	}
	fmt.Fprintln(g, "}")
	return g.Flush()
}

// region returns the node of the region's results.
func (g *graph) region(r *ir.Region, title string, names []string) int {
	g.count++
	fmt.Fprintf(g, "subgraph cluster_%d {\nlabel=%s\n", g.count, label(title))
	for i, param := range r.Params {
		g.nodes[param] = g.node("ellipse", nil, fmt.Sprintf("input %d %s", i, ir.At(names, i)), param.String())
	}
	for _, in := range r.Body {
		lines := []string{in.Op.String()}
		if callee := in.Callee(); callee != nil {
			lines[0] += " " + callee.Name
		}
		for _, result := range in.Results {
			lines = append(lines, result.String())
		}
		node := g.node("box", slices.Concat(in.Args, in.Sizes), lines...)
		for i, nested := range in.Regions {
			end := g.region(nested, fmt.Sprintf("%s region %d", in.Op, i), nil)
			g.edges = append(g.edges, [2]int{end, node})
		}
		for _, result := range in.Results {
			g.nodes[result] = node
		}
	}
	end := g.node("ellipse", r.Results, "return")
	fmt.Fprintln(g, "}")
	return end
}

func (g *graph) node(shape string, operands []*ir.Value, lines ...string) int {
	g.count++
	fmt.Fprintf(g, "n%d [shape=%s, label=%s]\n", g.count, shape, label(lines...))
	for _, v := range operands {
		g.edges = append(g.edges, [2]int{g.nodes[v], g.count})
	}
	return g.count
}

var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

// label quotes lines so that Graphviz shows them as they are.
func label(lines ...string) string {
	escaped := make([]string, len(lines))
	for i, line := range lines {
		escaped[i] = dotEscaper.Replace(cli.Escape(strings.TrimSpace(line)))
	}
	return `"` + strings.Join(escaped, `\n`) + `"`
}

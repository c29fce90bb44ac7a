package prepare

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/vm/internal/plan"
	"github.com/amber/amber/vm/internal/symbolic"
)

var update = flag.Bool("update", false, "rewrite the expected code in testdata")

// Each pass has a file in testdata. Its sections come in pairs: a program, and its code after that pass.
// An input's unknown sizes are 4 in the example.
func TestPasses(t *testing.T) {
	names := []string{inlinePass, invariantsPass, sizesPass}
	for _, p := range passes {
		names = append(names, p.name)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("testdata", name+".txtar")
			archive, err := txtar.ParseFile(path)
			require.NoError(t, err)
			require.NotEmpty(t, archive.Files)
			for pair := range slices.Chunk(archive.Files, 2) {
				found := codeAfter(t, string(pair[0].Data), name)
				if *update {
					pair[1].Data = []byte(found)
				}
				assert.Equal(t, string(pair[1].Data), found, pair[0].Name)
			}
			if *update {
				require.NoError(t, os.WriteFile(path, txtar.Format(archive), 0o666))
			}
		})
	}
}

// codeAfter prepares a program, verifies it after every pass, and returns what one of them leaves.
func codeAfter(t *testing.T, program, wanted string) string {
	m := asm.MustParse(program)
	var listing bytes.Buffer
	options := Options{Spend: func() {}, Poll: func() {}, Evaluate: func(r *ir.Region) *ir.Blob { return evaluate(t, r) }}
	options.After = func(pass string, code *ir.Region, sizes *symbolic.Algebra) {
		var algebra ir.Algebra
		if sizes != nil {
			algebra = sizes
		}
		require.NoError(t, ir.VerifyPrepared(m, algebra, code), "after %s", pass)
		if pass != wanted {
			return
		}
		if pass == sizesPass {
			for _, note := range sizes.Legend(code) {
				fmt.Fprintln(&listing, ";", note)
			}
		}
		require.NoError(t, asm.PrintPrepared(&listing, m, &ir.Func{Name: "main", Body: code, Results: ir.Types(code.Results)}))
	}
	f := new(Inliner).Function(m.Func("main"), options)
	example := func(v *ir.Value) ([]int, []byte) {
		return v.Refined(ir.TensorOf(v.DType, slices.Repeat([]int{4}, v.Rank())...)).Shape, nil
	}
	if s := f.Segment(Request{Region: f.Body, Example: example}, options); s.Refusal != nil {
		fmt.Fprintln(&listing, "; refused:", s.Refusal.Message)
	} else if !s.Returns {
		fmt.Fprintln(&listing, "; stops at", f.Body.Body[s.End].Op)
	}
	return strings.TrimPrefix(listing.String(), "\n")
}

func evaluate(t *testing.T, recipe *ir.Region) *ir.Blob {
	sizes, options := symbolic.New(), plan.Options{Env: &kernel.Env{}, Afford: func(int64) {}, Poll: func() {}}
	p := plan.New(recipe, sizes, options).Size(sizes.Examples(), options)
	thread := &kernel.Thread{}
	thread.Begin(t.Context(), 1)
	defer thread.End()
	for _, need := range p.Needs {
		if *need.Into = kernel.Bytes(need.Blob); need.Form != nil {
			original := *need.Into
			*need.Into = raw.Alloc(need.Form.Size)
			need.Form.Pack(thread, *need.Into, original)
		}
	}
	result := raw.Alloc(recipe.Results[0].ByteLen())
	p.Run(thread, raw.Alloc(p.Arena), [][]byte{result}, nil)
	return ir.NewBlob(result)
}

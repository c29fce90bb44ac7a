// Package diff says how two modules differ. It ignores what no caller can see: source
// locations, the names of private functions, and where and how often a constant is defined.
package diff

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/amber/amber/internal/format/entry"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/weight"
)

// Report lists the differences. Its JSON keys are kept for good.
type Report struct {
	Same      bool           `json:"same"`
	Signature []Change       `json:"signature"`
	Code      []Change       `json:"code"`
	Weights   []WeightChange `json:"weights"`
	Metadata  []Change       `json:"metadata"`
	Format    []Change       `json:"format"`
}

// Change is one thing as each module has it. A side is empty if its module has no such thing.
type Change struct {
	What string `json:"what"`
	A    string `json:"a"`
	B    string `json:"b"`
}

// Compare reads both modules' weights. It fails if one is damaged.
func Compare(a, b *ir.Module) (r *Report, err error) {
	defer ir.Catch(&err)
	code := compareCode(a, b)
	weights, renamed := compareWeights(code)
	r = &Report{
		Signature: changes(signature(a), signature(b)),
		Code:      code.changes,
		Weights:   weights,
		Metadata:  append(changes(metadata(a), metadata(b)), renamed...),
		Format:    changes(version(a), version(b)),
	}
	if len(r.Code) > 0 {
		r.Code = append(r.Code, changes(opCounts(a), opCounts(b))...)
	}
	r.Same = len(r.Signature)+len(r.Code)+len(r.Weights)+len(r.Metadata)+len(r.Format) == 0
	return r, nil
}

// facts describe one aspect of a module, each under a key that both modules would use.
type facts map[string]string

func changes(a, b facts) []Change {
	both := maps.Clone(a)
	maps.Copy(both, b)
	list := []Change{}
	for _, key := range slices.Sorted(maps.Keys(both)) {
		if a[key] != b[key] {
			list = append(list, Change{key, a[key], b[key]})
		}
	}
	return list
}

func signature(m *ir.Module) facts {
	found := facts{}
	for _, f := range entry.Public(m) {
		found["function "+f.Name] = "present"
		for i, param := range f.Body.Params {
			key := fmt.Sprintf("function %s, input %d", f.Name, i)
			found[key] = port(ir.At(f.ParamNames, i), param.Describe(ir.At(f.ParamDims, i)))
		}
		for _, i := range slices.Compact(slices.Sorted(slices.Values(f.Donated))) {
			found[fmt.Sprintf("function %s, input %d", f.Name, i)] += ", donated"
		}
		for i, result := range f.Results {
			key := fmt.Sprintf("function %s, output %d", f.Name, i)
			found[key] = port(ir.At(f.ResultNames, i), result.Describe(ir.At(f.ResultDims, i)))
		}
	}
	for i, v := range m.Variables {
		found["variable "+strconv.Itoa(i)] = port(v.Name, v.Type.String())
	}
	return found
}

func port(name, typ string) string {
	if name == "" {
		return typ
	}
	return name + ": " + typ
}

func metadata(m *ir.Module) facts {
	found := facts{"producer": m.Producer, "dialect": m.Dialect}
	for key, value := range m.Meta {
		found["meta "+key] = cmp.Or(value, `""`)
	}
	for _, a := range m.Attachments {
		found["attachment "+a.Name] = fingerprint(weight.Peek(a.Data))
	}
	for i, s := range m.Samples {
		var content [][]byte
		for _, t := range slices.Concat(s.Inputs, s.Results) {
			content = append(content, []byte(ir.TensorOf(t.DType(), t.Shape()...).String()), t.Bytes())
		}
		found["sample "+strconv.Itoa(i)] = fmt.Sprintf("%s, seed %d, %s", s.Func, s.Seed, fingerprint(bytes.Join(content, nil)))
	}
	for _, s := range m.Foreign {
		found[fmt.Sprintf("section %q", s.ID[:])] += fingerprint(s.Stored)
	}
	return found
}

func fingerprint(content []byte) string {
	return fmt.Sprintf("%d bytes, SHA-256 %.8x", len(content), sha256.Sum256(content))
}

func version(m *ir.Module) facts {
	oldest, _ := ir.Oldest(m)
	return facts{"version needed": oldest.String()}
}

func opCounts(m *ir.Module) facts {
	counts := map[ir.Op]int{}
	for _, f := range m.Live() {
		for in := range f.Body.All() {
			if in.Literal() == nil {
				counts[in.Op]++
			}
		}
	}
	found := facts{}
	for op, count := range counts {
		found["count of "+op.String()] = strconv.Itoa(count)
	}
	return found
}

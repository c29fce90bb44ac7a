package edit

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/amber/amber/internal/format/entry"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/weight"
)

// Part is a module to merge. If it has a name, its entry takes that name, and its other public functions follow it and a dot.
type Part struct {
	Name   string
	Module *ir.Module
}

// Merge returns one module with the public functions of all the parts. Variables of one name and type become one.
func Merge(parts []Part) (_ *ir.Module, warnings []string) {
	m := &merger{
		module:    &ir.Module{Meta: map[string]string{}},
		variables: map[variableKey]*ir.Variable{}, public: map[string]bool{},
	}
	modules := make([]*ir.Module, len(parts))
	for i, part := range parts {
		modules[i] = ir.Clone(part.Module)
		if part.Name != "" {
			nameFuncs(modules[i], part.Name)
		}
		m.shareVariables(modules[i])
	}
	for _, part := range modules {
		m.loadVariables(part)
		m.add(part)
	}
	separateModels(modules)
	return m.module, m.warnings
}

type merger struct {
	module    *ir.Module
	variables map[variableKey]*ir.Variable
	public    map[string]bool
	warnings  []string
}

type variableKey struct{ name, typ string }

func nameFuncs(m *ir.Module, name string) {
	var mainName string
	if main, err := entry.Find(m, ""); err == nil { // a module need not have one
		mainName = main.Name
	}
	RenameFuncs(m, func(old string) string {
		if old == mainName {
			return name
		}
		return name + "." + old
	})
}

// label names a part in messages and in the names of its weights.
func label(part *ir.Module) string {
	if public := entry.Public(part); len(public) > 0 {
		return public[0].Name
	}
	return "part"
}

// shareVariables makes a part use the variables of earlier parts, and adds the rest of its own.
func (m *merger) shareVariables(part *ir.Module) {
	shared := map[*ir.Variable]*ir.Access{}
	own := map[variableKey]*ir.Variable{}
	for _, v := range part.Variables {
		key := variableKey{v.Name, v.Type.String()}
		if first := m.variables[key]; first != nil {
			m.compareInitial(first, v.Initial, part)
			shared[v] = &ir.Access{Variable: first}
			continue
		}
		if v.Name != "" {
			own[key] = v
		}
		m.module.Variables = append(m.module.Variables, v)
	}
	maps.Copy(m.variables, own)
	for _, f := range part.Funcs {
		for in := range f.Body.All() {
			if access, ok := in.Attrs.(*ir.Access); ok && shared[access.Variable] != nil {
				in.Attrs = shared[access.Variable]
			}
		}
	}
}

func (m *merger) compareInitial(v *ir.Variable, initial *ir.Blob, part *ir.Module) {
	switch {
	case initial == nil:
	case v.Initial == nil:
		v.Initial = initial
	case !weight.Equal(v.Type, v.Initial, initial):
		m.warnings = append(m.warnings,
			fmt.Sprintf("the shared variable %q starts with its first value, and not the one that %q has", v.Name, label(part)))
		part.Samples = nil // they were recorded from the other value
	}
}

// loadVariables finds the state that a part only reads. Its importer made that a weight, but another part writes it.
func (m *merger) loadVariables(part *ir.Module) {
	for _, w := range weight.List(part) {
		for _, name := range w.Names {
			v := m.variables[variableKey{name, w.Type.String()}]
			if v == nil || w.Variable != nil || slices.Contains(part.Variables, v) {
				continue
			}
			if w.Folded {
				failf("%q has the value of %q built into its code, but another program changes it", label(part), name)
			}
			m.compareInitial(v, w.Data, part)
			for _, in := range w.Instrs {
				in.Op = ir.OpLoad
				in.Attrs = &ir.Access{Variable: v}
				in.Args = nil
				in.Weight = nil
			}
		}
	}
}

func (m *merger) add(part *ir.Module) {
	merged := m.module
	for _, f := range entry.Public(part) {
		if m.public[f.Name] {
			failf("two functions would be named %q: give each program a name of its own, as NAME=SOURCE", f.Name)
		}
		m.public[f.Name] = true
	}
	merged.Funcs = append(merged.Funcs, part.Funcs...)
	merged.Samples = append(merged.Samples, part.Samples...)
	merged.Foreign = append(merged.Foreign, part.Foreign...)
	merged.Producer = joinDistinct(merged.Producer, part.Producer)
	merged.Dialect = joinDistinct(merged.Dialect, part.Dialect)
	for key, value := range part.Meta {
		merged.Meta[key] = joinDistinct(merged.Meta[key], value)
	}
	for _, a := range part.Attachments {
		i := slices.IndexFunc(merged.Attachments, func(other ir.Attachment) bool { return other.Name == a.Name })
		if i < 0 {
			merged.Attachments = append(merged.Attachments, a)
		} else if !bytes.Equal(weight.Peek(a.Data), weight.Peek(merged.Attachments[i].Data)) {
			failf("two different attachments are named %q", a.Name)
		}
	}
}

func joinDistinct(list, item string) string {
	switch {
	case list == "":
		return item
	case item == "" || list == item || slices.Contains(strings.Split(list, ", "), item):
		return list
	}
	return list + ", " + item
}

// model is the parts that agree on every weight that they both name.
type model struct {
	parts   []*ir.Module
	weights map[string]*weight.Weight
}

// separateModels keeps one name for one weight. Parts of one model share theirs, and are rebound together.
// If the parts come from several models, each model's names get a prefix.
func separateModels(parts []*ir.Module) {
	var models []*model
	for _, part := range parts {
		weights := namedConstants(part)
		i := slices.IndexFunc(models, func(m *model) bool { return m.agrees(weights) })
		if i < 0 {
			i = len(models)
			models = append(models, &model{weights: map[string]*weight.Weight{}})
		}
		models[i].add(part, weights)
	}
	if len(models) == 1 {
		return
	}
	for _, m := range models {
		for _, part := range m.parts {
			prefixWeights(part, label(m.parts[0])+".")
		}
	}
}

func namedConstants(part *ir.Module) []*weight.Weight {
	return slices.DeleteFunc(weight.List(part), func(w *weight.Weight) bool { return w.Numbered || w.Variable != nil })
}

func (m *model) agrees(weights []*weight.Weight) bool {
	for _, w := range weights {
		for _, name := range w.Names {
			other := m.weights[name]
			if other != nil && (!other.Type.Equal(w.Type) || !weight.Equal(w.Type, other.Data, w.Data)) {
				return false
			}
		}
	}
	return true
}

func (m *model) add(part *ir.Module, weights []*weight.Weight) {
	m.parts = append(m.parts, part)
	shared := map[*ir.Instr]*ir.Blob{}
	for _, w := range weights {
		if first := m.weights[w.Name()]; first != nil {
			for _, in := range w.Instrs {
				shared[in] = first.Data
			}
			continue
		}
		for _, name := range w.Names {
			m.weights[name] = w
		}
	}
	setElements(part, shared)
}

func prefixWeights(part *ir.Module, prefix string) {
	for _, w := range namedConstants(part) {
		prefixed := &ir.Weight{Folded: w.Folded}
		for _, name := range w.Names {
			prefixed.Names = append(prefixed.Names, prefix+name)
		}
		for _, in := range w.Instrs {
			in.Weight = prefixed
		}
	}
}

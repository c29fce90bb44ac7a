package decoder

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/wire"
	"github.com/amber/amber/tensor"
)

func readLocations(s *stream, m *ir.Module) {
	var last *ir.Loc
	line := 0
	next := func() *ir.Loc {
		if s.bool() {
			last = &ir.Loc{File: s.string()}
			line += s.int()
			last.Line, last.Col, last.Op, last.Scope = line, s.int(), s.string(), s.string()
			if *last == (ir.Loc{}) {
				last = nil
			}
		}
		return last
	}
	for _, f := range m.Funcs {
		f.Loc = next()
		for in := range f.Body.All() {
			in.Loc = next()
		}
	}
	s.end()
}

// readWeights marks the instructions that have names. That each is a constant is left to ir.Verify.
func readWeights(s *stream, m *ir.Module) {
	var rest []*ir.Instr
	for _, f := range m.Funcs {
		for in := range f.Body.All() {
			rest = append(rest, in)
		}
	}
	for range s.count("weights", wire.MaxNodes) {
		skipped := s.below("a number of instructions to skip", len(rest))
		weight := &ir.Weight{Folded: s.bool()}
		weight.Names = fill(s.count("names", wire.MaxList), s.string)
		rest[skipped].Weight = weight
		rest = rest[skipped+1:]
	}
	s.end()
}

func readAttachments(s *stream, m *ir.Module) {
	m.Attachments = fill(s.count("attachments", wire.MaxList), func() ir.Attachment {
		return ir.Attachment{Name: s.string(), Data: ir.NewBlob(s.take(s.uint()))}
	})
	s.end()
}

func readSamples(s *stream, m *ir.Module, version ir.Version) {
	total := 0
	tensors := func() []*tensor.Tensor {
		n := s.count("tensors", wire.MaxList)
		if total += n; total > wire.MaxNodes {
			s.failf("the samples hold more than the limit of %d tensors", wire.MaxNodes)
		}
		return fill(n, func() *tensor.Tensor { return s.tensor(version) })
	}
	m.Samples = fill(s.count("samples", wire.MaxList), func() ir.Sample {
		return ir.Sample{Func: s.string(), Seed: s.uint(), Inputs: tensors(), Results: tensors()}
	})
	s.end()
}

func (s *stream) tensor(version ir.Version) *tensor.Tensor {
	t := s.plainType(version)
	count := 1
	for _, size := range t.Shape {
		if size < 0 || size > 0 && count > math.MaxInt/16/size {
			s.failf("expected a static shape within the limits, found %s", t)
		}
		count *= size
	}
	var data []byte
	if t.DType != ir.Opaque {
		data = s.elements(t.DType, count)
	}
	value, err := tensor.FromBytes(t.DType, data, t.Shape...)
	if err != nil {
		s.failf("%v", err)
	}
	return value
}

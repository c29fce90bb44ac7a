package vm

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"

	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/tensor"
)

// Info is what an artifact says about itself. Stripping leaves only Format.
type Info struct {
	// Format is the version of the oldest runner that loads the artifact.
	Format format.Version
	// Producer is what made the source, such as "PyTorch 2.9.0", and Dialect the kind of source.
	Producer, Dialect string
	// Meta holds what was recorded with `amber compile --meta`.
	Meta map[string]string
}

// Info returns the artifact's metadata.
func (p *Program) Info() Info {
	m := bridge.IR(p.file.Module)
	return Info{Format: p.file.Version, Producer: m.Producer, Dialect: m.Dialect, Meta: maps.Clone(m.Meta)}
}

// Digest returns the SHA-256 that identifies the program's code and weights, as `amber inspect`
// prints it. The first call reads the whole artifact, and fails if any of it is damaged.
func (p *Program) Digest() ([32]byte, error) {
	if err := p.enter(); err != nil {
		return [32]byte{}, err
	}
	defer p.running.Done()
	if err := p.verify(); err != nil {
		return [32]byte{}, err
	}
	return p.file.Digest, nil
}

// Sample is a call that was recorded with `amber compile --sample`: the first of a new session with that seed.
type Sample struct {
	Func            string
	Seed            uint64
	Inputs, Results []*tensor.Tensor
}

// Samples returns copies of the recorded calls. They serve to warm a program up, or to test it.
func (p *Program) Samples() []Sample {
	var samples []Sample
	for _, s := range bridge.IR(p.file.Module).Samples {
		samples = append(samples, Sample{s.Func, s.Seed, copies(s.Inputs), copies(s.Results)})
	}
	return samples
}

func copies(tensors []*tensor.Tensor) []*tensor.Tensor {
	list := make([]*tensor.Tensor, len(tensors))
	for i, t := range tensors {
		data := raw.Alloc(len(t.Bytes()))
		copy(data, t.Bytes())
		list[i], _ = tensor.FromBytes(t.DType(), data, t.Shape()...) // it fits, as t does
	}
	return list
}

// Attachments lists the names of the files that were put in the artifact with `amber compile --attach`.
func (p *Program) Attachments() []string {
	var names []string
	for _, a := range bridge.IR(p.file.Module).Attachments {
		names = append(names, a.Name)
	}
	return names
}

// Attachment returns a copy of an attached file. If there is none of that name, the error matches [fs.ErrNotExist].
func (p *Program) Attachment(name string) ([]byte, error) {
	if err := p.enter(); err != nil {
		return nil, err
	}
	defer p.running.Done()
	for _, a := range bridge.IR(p.file.Module).Attachments {
		if a.Name == name {
			data, err := a.Data.Peek()
			return bytes.Clone(data), err
		}
	}
	return nil, fmt.Errorf("attachment %q: %w: the program has %q", name, fs.ErrNotExist, p.Attachments())
}

package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/amber/amber/internal/format/check"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// maxDumped keeps a long loop from filling the disk with small files.
const maxDumped = 100_000

// probes holds the flags that look at every value, and so run the program op by op.
type probes struct {
	checkNaN bool
	dumpDir  string

	mu     sync.Mutex
	dumped int
}

func (p *probes) options() []vm.Option {
	if !p.checkNaN && p.dumpDir == "" {
		return nil
	}
	return []vm.Option{func(s *settings.Settings) { s.OnValues = p.look }}
}

func (p *probes) look(in *ir.Instr, args, results []*tensor.Tensor) error {
	if in.Op == ir.OpConstant {
		return nil
	}
	if p.dumpDir != "" {
		for _, result := range results {
			if err := p.dump(in, result); err != nil {
				return fmt.Errorf("--dump: %w", err)
			}
		}
	}
	if p.checkNaN {
		return findNaN(in, args, results)
	}
	return nil
}

// findNaN lets a NaN be moved about, as programs hold NaN constants for cases that never arise.
func findNaN(in *ir.Instr, args, results []*tensor.Tensor) error {
	for n, result := range results {
		i := check.FirstNaN(result)
		if i < 0 {
			continue
		}
		origin := "from operands that hold none"
		if k := slices.IndexFunc(args, func(t *tensor.Tensor) bool { return check.FirstNaN(t) >= 0 }); k >= 0 {
			if in.Op.Has(ir.ViewCopy) || in.Op == ir.OpConvert {
				return nil
			}
			origin = fmt.Sprintf("and operand %d already held one", k)
		}
		return fmt.Errorf("result %d is NaN at %v, %s", n, check.Index(result, i), origin)
	}
	return nil
}

// dump writes a value, and a line about it in index.tsv.
func (p *probes) dump(in *ir.Instr, value *tensor.Tensor) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dumped++
	flags := os.O_WRONLY | os.O_APPEND
	switch {
	case p.dumped == 1:
		flags |= os.O_CREATE | os.O_TRUNC
		if err := os.MkdirAll(p.dumpDir, 0o777); err != nil {
			return err
		}
	case p.dumped == maxDumped+1:
		Warnf("--dump stops at %d values", maxDumped)
		return nil
	case p.dumped > maxDumped:
		return nil
	}
	name := fmt.Sprintf("%06d_%s.npy", p.dumped-1, in.Op)
	if err := tensor.WriteFile(filepath.Join(p.dumpDir, name), tensor.Member{Tensor: value}); err != nil {
		return err
	}
	index, err := os.OpenFile(filepath.Join(p.dumpDir, "index.tsv"), flags, 0o666)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(index, "%s\t%s\t%s\n", name, ir.TensorOf(value.DType(), value.Shape()...), Escape(in.Place()))
	return errors.Join(err, index.Close())
}

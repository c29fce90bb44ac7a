package quant

import (
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
)

// Lookup binds a quantized_lookup. Unlike a product, it is exact: each step is rounded as the source's ops round it.
func Lookup(_ *kernel.Env, op *kernel.Op) kernel.Kernel {
	m := newMatrix(op.Instr, 1)
	rows, perTask := op.Instr.Args[0].Len(), kernel.CeilDiv(minTask/4, m.Depth)
	task := func(t *kernel.Thread, task int) {
		for i := task * perTask; i < min((task+1)*perTask, rows); i++ {
			output := min(max(raw.As[int64](t.In[0])[i], 0), int64(m.Outputs-1))
			m.lookUp(t, raw.As[float32](t.Out[0])[i*m.Depth:], int(output))
		}
	}
	return kernel.Kernel{
		Name: "quantized/" + m.Level.String() + "/lookup", Forms: m.forms(),
		Run: func(t *kernel.Thread) { t.Parallel(kernel.CeilDiv(rows, perTask), task) },
	}
}

func (m *matrix) lookUp(t *kernel.Thread, dst []float32, output int) {
	var p Panel
	m.panel(t, &p, output/PanelWidth)
	lane, bits := output%PanelWidth, twin(m.bits)
	for group := range m.groups {
		scale, zero, offset := p.Scales.at(group, lane), p.Zeros.at(group, lane), p.Offsets.at(group, lane)
		levels := unsafe.Add(p.Levels, group*m.units*UnitBytes)
		weights := dst[group*m.Group:][:m.Group]
		for k := range weights {
			weights[k] = float32((float32(bits.level(levels, k, lane))-zero)*scale) + offset
		}
	}
}

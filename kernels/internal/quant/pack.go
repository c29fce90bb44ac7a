package quant

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// forms lists the packed tables. A dot and a lookup that see a table alike ask for the same form.
func (m *matrix) forms() []kernel.Form {
	form := func(t *table, role string, perPanel int, pack func(t *kernel.Thread, dst, src []byte)) kernel.Form {
		group := m.Group
		if t == &m.levels && group == m.paddedGroup() {
			group = 0 // it leaves no trace
		}
		layout := fmt.Sprint("quantized ", role, " ", m.Level, group, t.first, t.walks)
		return kernel.Form{Input: t.input, Layout: layout, Size: m.Matrices * m.panels * perPanel, Pack: pack}
	}
	forms := []kernel.Form{form(&m.levels, "levels", m.panelBytes(), m.packLevels)}
	for i, role := range [...]string{"scales", "zeros", "offsets"} {
		t, bias := &m.parameters[i], 0
		if role == "zeros" {
			bias = m.bias()
		}
		if t.input >= 0 {
			forms = append(forms, form(t, role, m.groups*t.step, func(thread *kernel.Thread, dst, src []byte) {
				m.packParameters(thread, dst, src, t, bias)
			}))
		}
	}
	return forms
}

// eachRow calls pack with each output's panel, its lane there, and its first element in a table.
// The lanes past the last output stay zero.
func (m *matrix) eachRow(t *kernel.Thread, from *table, pack func(t *kernel.Thread, panel, lane, first int)) {
	t.Parallel(m.Matrices*m.panels, func(t *kernel.Thread, panel int) {
		base, output := from.first+from.walks[0].offset(panel/m.panels), panel%m.panels*PanelWidth
		for lane := range min(PanelWidth, m.Outputs-output) {
			pack(t, panel, lane, base+from.walks[1].offset(output+lane))
		}
	})
}

func (m *matrix) packLevels(t *kernel.Thread, dst, src []byte) {
	along := m.levels.walks[2]
	offsets := along.offsets(m.Depth, 1)
	isPaired := m.levels.dtype.Bits() > m.bits
	isAdjacent := len(along) == 1 && along[0].stride == 1 && !isPaired && m.paddedGroup() == m.Group
	m.eachRow(t, &m.levels, func(t *kernel.Thread, panel, lane, first int) {
		words := dst[panel*m.panelBytes()+4*lane:]
		if isAdjacent {
			m.packRow(words, src[first:first+m.Depth])
			return
		}
		defer t.Release(t.Mark())
		row := t.Scratch(m.groups * m.paddedGroup())
		clear(row)
		for group := range m.groups {
			levels := row[group*m.paddedGroup():]
			for i, offset := range offsets[group*m.Group:][:m.Group] {
				if at := first + offset; isPaired {
					levels[i] = src[at/2] >> (at % 2 * 4)
				} else {
					levels[i] = src[at]
				}
			}
		}
		m.packRow(words, row)
	})
}

// packRow spreads one output's levels, a byte each, over the units. Flipping a level's top bit adds its bias.
func (m *matrix) packRow(words, row []byte) {
	const lowHalves = 0x0f0f0f0f
	flip := uint32(m.bias()) * 0x01010101
	for unit := range m.groups * m.units {
		var word uint32
		if m.bits == 8 {
			word = binary.LittleEndian.Uint32(row[4*unit:]) ^ flip
		} else {
			both := binary.LittleEndian.Uint64(row[8*unit:])
			word = (uint32(both)^flip)&lowHalves | (uint32(both>>32)^flip)&lowHalves<<4
		}
		binary.LittleEndian.PutUint32(words[unit*UnitBytes:], word)
	}
}

func (m *matrix) packParameters(t *kernel.Thread, dst, src []byte, from *table, bias int) {
	offsets := from.walks[2].offsets(m.groups, m.Group)
	m.eachRow(t, from, func(_ *kernel.Thread, panel, lane, first int) {
		for group, offset := range offsets {
			value := parameterAt(from.dtype, src, first+offset)
			if bias != 0 {
				value += float32(bias)
			}
			at := (panel*m.groups+group)*PanelWidth + lane
			if from.step == NarrowStep {
				raw.As[uint16](dst)[at] = uint16(math.Float32bits(value) >> 16)
			} else {
				raw.As[float32](dst)[at] = value
			}
		}
	})
}

func parameterAt(dtype tensor.DType, src []byte, i int) float32 {
	if dtype == tensor.BF16 { // millions of these are read at the first call
		return math.Float32frombits(uint32(binary.LittleEndian.Uint16(src[2*i:])) << 16)
	}
	return float32(scalar.Float(dtype, scalar.Get(dtype, src, i)))
}

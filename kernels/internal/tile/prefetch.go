package tile

import (
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/kernels/internal/simd"
)

const (
	// beyondL2 is the bytes that a pass must touch for its tiles to come from far away.
	beyondL2 = 2 << 20
	// linesInFlight is how many lines a core can wait for. Asking for more at once stalls it.
	linesInFlight = 12
	// workPerLine is the least work for each line of memory that makes fetching ahead pay.
	workPerLine = 64
)

// fetchAhead asks for the next tile of each dense port, a few lines before each long step.
// Otherwise the first step would wait for memory, and memory for all the other steps.
func (p *pass) fetchAhead(prefetch simd.Prefetch, tiles int) {
	next := len(p.grid) - 1
	for next > 0 && p.grid[next].count == 1 {
		next--
	}
	denseBytes := func(port int) int {
		bytes := p.rows * p.cols * p.ports[port].size
		if p.ports[port].space >= staged || p.grid[next].step[port] != int64(bytes) {
			return 0
		}
		return bytes
	}
	total := 0
	for i := range p.ports {
		total += denseBytes(i)
	}
	if prefetch == nil || total < beyondL2/tiles || p.work < workPerLine*total/raw.CacheLine {
		return
	}
	var requests []step
	for i := range p.ports {
		for bytes, at := denseBytes(i), 0; at < bytes && len(requests) < len(p.each); at += linesInFlight * raw.CacheLine {
			requests = append(requests, step{
				kind: prefetchLines, prefetch: prefetch, lines: min(linesInFlight, raw.RoundUp(bytes-at)/raw.CacheLine),
				a: operand{cursor: (firstPort + i) * cursorSize}, b: operand{offset: bytes + at},
			})
		}
	}
	steps := make([]step, 0, len(p.each)+len(requests))
	for _, s := range p.each {
		if s.extent == full || s.extent == rowByRow || s.extent == perColumn && p.rows == 1 {
			steps = append(steps, requests[:min(len(requests), 1)]...)
			requests = requests[min(len(requests), 1):]
		}
		steps = append(steps, s)
	}
	p.each = steps
}

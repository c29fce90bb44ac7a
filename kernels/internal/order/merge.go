package order

import (
	"math/bits"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/strided"
)

const (
	// segmentLen is the most elements of a merge that one lane produces.
	segmentLen = 64
	// mergeLanes is how many segments advance together, with one call of the comparator for each step.
	mergeLanes = 256
)

// A merger is a bottom-up merge sort of the offsets of each row's elements.
//
// Each merge is cut into segments. A binary search finds how much of the left
// run comes before each, and then the segments merge independently. The cuts are
// forced into order, so the outcome is a permutation whatever the comparator says.
//
// Shared memory holds two arrays of offsets, then the cuts. Args[0] counts the levels done.
type merger struct {
	layout
	less kernel.Lanes
}

func bindMerge(l layout, less kernel.Lanes) kernel.Kernel {
	m := &merger{l, less}
	total, levels := l.rows*l.length, bits.Len(uint(l.length-1))
	start := m.byPieces(func(_ *kernel.Thread, row, first int, offsets []int) {
		at := m.start(row, m.length)
		for i := range offsets {
			offsets[i] = at + (first+i)*m.inner
		}
	})
	finish, search, merge := m.byPieces(m.place), m.search, m.merge
	shared := (2*total + l.rows*kernel.CeilDiv(l.length, segmentLen)) * int(unsafe.Sizeof(total))
	return kernel.Kernel{Name: "sort by merging", Shared: shared, Run: func(t *kernel.Thread) {
		t.Args[0] = 0
		t.Parallel(kernel.CeilDiv(total, elementsPerTask), start)
		for ; t.Args[0] < levels; t.Args[0]++ {
			lv := m.level(t)
			tasks := kernel.CeilDiv(lv.segments, mergeLanes)
			if lv.cuts != nil {
				t.Parallel(tasks, search)
				lv.orderCuts()
			}
			t.Parallel(tasks, merge)
		}
		t.Parallel(kernel.CeilDiv(total, elementsPerTask), finish)
	}}
}

// byPieces returns the task that visits its share of the current offsets, a piece of a row at a time.
func (m *merger) byPieces(visit func(t *kernel.Thread, row, first int, offsets []int)) kernel.Task {
	return func(t *kernel.Thread, task int) {
		offsets := m.level(t).src
		for at, end := task*elementsPerTask, min(len(offsets), (task+1)*elementsPerTask); at < end; {
			row, first := at/m.length, at%m.length
			count := min(end-at, m.length-first)
			visit(t, row, first, offsets[at:at+count])
			at += count
		}
	}
}

// A level merges pairs of sorted runs from src to dst.
type level struct {
	src, dst []int
	// cuts has, for each segment, how many of its left run's elements come before it. It is nil if no merge is cut.
	cuts                                []int
	length, run, step, perRow, segments int
}

func (m *merger) level(t *kernel.Thread) level {
	total, done, all := m.rows*m.length, t.Args[0], raw.As[int](t.Shared)
	lv := level{src: all[done%2*total:][:total], dst: all[(1-done%2)*total:][:total], length: m.length, run: 1 << done}
	lv.step = min(2*lv.run, segmentLen)
	lv.perRow = kernel.CeilDiv(m.length, lv.step)
	lv.segments = m.rows * lv.perRow
	if 2*lv.run > segmentLen {
		lv.cuts = all[2*total:][:lv.segments]
	}
	return lv
}

// A segment produces dst[first:last] from the runs src[left:right] and src[right:end].
type segment struct{ first, last, left, right, end int }

func (lv *level) segment(i int) segment {
	row, first := i/lv.perRow*lv.length, i%lv.perRow*lv.step
	left := first &^ (2*lv.run - 1)
	at := func(index int) int { return row + min(index, lv.length) }
	return segment{at(first), at(first + lv.step), at(left), at(left + lv.run), at(left + 2*lv.run)}
}

func (lv *level) orderCuts() {
	for i, cut := range lv.cuts {
		if s := lv.segment(i); s.first > s.left {
			lv.cuts[i] = min(max(cut, lv.cuts[i-1]), lv.cuts[i-1]+segmentLen)
		}
	}
}

// A round is one call of the comparator: for each lane asked, whether the element at later precedes that at earlier.
type round struct {
	lanes, later, earlier []int
	buffers               [][]byte
}

func (m *merger) newRound(t *kernel.Thread) round {
	r := round{
		kernel.Scratch[int](t, mergeLanes)[:0], kernel.Scratch[int](t, mergeLanes)[:0], kernel.Scratch[int](t, mergeLanes)[:0],
		t.Buffers(2*len(m.sizes) + 1),
	}
	for k, size := range m.sizes {
		r.buffers[2*k], r.buffers[2*k+1] = t.Scratch(mergeLanes*size), t.Scratch(mergeLanes*size)
	}
	r.buffers[2*len(m.sizes)] = t.Scratch(mergeLanes)
	return r
}

func (r *round) ask(lane, later, earlier int) {
	n := len(r.lanes)
	r.lanes, r.later, r.earlier = r.lanes[:n+1], r.later[:n+1], r.earlier[:n+1]
	r.lanes[n], r.later[n], r.earlier[n] = lane, later, earlier
}

// answer returns the lanes asked and their answers, and empties the round.
func (m *merger) answer(t *kernel.Thread, r *round) (lanes []int, precedes []byte) {
	if len(r.lanes) == 0 {
		return nil, nil
	}
	t.Poll()
	params := 2 * len(m.sizes)
	for k, size := range m.sizes {
		strided.Take(raw.Pointer(r.buffers[2*k]), raw.Pointer(t.In[k]), r.later, size, size)
		strided.Take(raw.Pointer(r.buffers[2*k+1]), raw.Pointer(t.In[k]), r.earlier, size, size)
	}
	mark := t.Mark()
	m.less(t, len(r.lanes), r.buffers[:params], r.buffers[params:])
	t.Release(mark)
	lanes, r.lanes = r.lanes, r.lanes[:0]
	return lanes, r.buffers[params]
}

func (m *merger) search(t *kernel.Thread, task int) {
	// The cut is in [low, high]. To try c is to compare src[left+c] with src[right-c].
	type interval struct{ low, high, left, right int }
	lv, r, first := m.level(t), m.newRound(t), task*mergeLanes
	intervals := kernel.Scratch[interval](t, min(mergeLanes, lv.segments-first))
	for i := range intervals {
		s := lv.segment(first + i)
		before := s.first - s.left
		intervals[i] = interval{max(before-(s.end-s.right), 0), min(before, s.right-s.left), s.left, s.right + before - 1}
	}
	for range bits.Len(uint(lv.run)) {
		for i, v := range intervals {
			if middle := (v.low + v.high) / 2; v.low < v.high {
				r.ask(i, lv.src[v.right-middle], lv.src[v.left+middle])
			}
		}
		lanes, precedes := m.answer(t, &r)
		for j, i := range lanes {
			if v := &intervals[i]; precedes[j] != 0 {
				v.high = (v.low + v.high) / 2
			} else {
				v.low = (v.low+v.high)/2 + 1
			}
		}
	}
	for i, v := range intervals {
		lv.cuts[first+i] = v.low
	}
}

func (m *merger) merge(t *kernel.Thread, task int) {
	type cursor struct{ out, left, leftEnd, right, rightEnd int }
	lv, r, first := m.level(t), m.newRound(t), task*mergeLanes
	cursors := kernel.Scratch[cursor](t, min(mergeLanes, lv.segments-first))
	for i := range cursors {
		s := lv.segment(first + i)
		from, to := 0, s.right-s.left
		if s.first > s.left {
			from = lv.cuts[first+i]
		}
		if s.last < s.end {
			to = lv.cuts[first+i+1]
		}
		cursors[i] = cursor{s.first, s.left + from, s.left + to, s.right + s.first - s.left - from, s.right + s.last - s.left - to}
	}
	for range lv.step - 1 {
		for i := range cursors {
			if c := &cursors[i]; c.left < c.leftEnd && c.right < c.rightEnd {
				r.ask(i, lv.src[c.right], lv.src[c.left])
			}
		}
		lanes, precedes := m.answer(t, &r)
		for j, i := range lanes {
			c, right := &cursors[i], int(precedes[j])
			lv.dst[c.out] = lv.src[c.left+(c.right-c.left)*right]
			c.out, c.left, c.right = c.out+1, c.left+1-right, c.right+right
		}
	}
	for _, c := range cursors {
		c.out += copy(lv.dst[c.out:], lv.src[c.left:c.leftEnd])
		copy(lv.dst[c.out:], lv.src[c.right:c.rightEnd])
	}
}

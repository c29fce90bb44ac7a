package order

import (
	"math"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
)

const (
	// A longRow is sorted by all threads together; shorter ones are each sorted by one.
	longRow = 1 << 15
	// A row is sifted before it is sorted if at most one in sparse elements is kept.
	sparse = 16
	// placedAtOnce is how many items are turned into results at a time.
	placedAtOnce = 512
)

// keyed sorts rows by keys. Shared memory holds every element's words, and then the workspace of a long row.
type keyed struct {
	layout
	keys *keys
	// indices says that the last result is each kept element's index in its row.
	indices bool
}

func bindKeyed(in *ir.Instr, l layout, keys *keys) kernel.Kernel {
	name := in.Op.String() + " by keys"
	if int64(l.length) > math.MaxInt32 {
		return kernel.Kernel{Name: name, Run: func(*kernel.Thread) {
			kernel.Fail(in, "an axis of %d elements is beyond the limit of %d", l.length, math.MaxInt32)
		}}
	}
	s := &keyed{l, keys, in.Op == ir.OpTopK}
	const keysPerTask = 4 * elementsPerTask
	total := l.rows * l.length
	computeKeys := func(t *kernel.Thread, i int) {
		keys.compute(t, s.words(t), i*keysPerTask, min(total, (i+1)*keysPerTask))
	}
	sortRows, workspace := s.shortRows(), 0
	if l.length >= longRow {
		long := newLongSort(s)
		sortRows, workspace = long.run, long.workspace()
	}
	return kernel.Kernel{Name: name, Shared: s.wordsSize() + workspace, Run: func(t *kernel.Thread) {
		t.Parallel(kernel.CeilDiv(total, keysPerTask), computeKeys)
		sortRows(t)
	}}
}

func (s *keyed) wordsSize() int { return raw.RoundUp(4 * s.keys.words * s.rows * s.length) }

func (s *keyed) words(t *kernel.Thread) []uint32 {
	return raw.As[uint32](t.Shared)[:s.keys.words*s.rows*s.length]
}

// rowWords returns one word of each element of a row, inner apart.
func (s *keyed) rowWords(t *kernel.Thread, row, word int) []uint32 {
	return s.words(t)[word*s.rows*s.length+s.start(row, s.length):][:(s.length-1)*s.inner+1]
}

func (s *keyed) shortRows() func(*kernel.Thread) {
	rowsPerTask := kernel.CeilDiv(elementsPerTask, s.length)
	task := func(t *kernel.Thread, i int) {
		items, spare := kernel.Scratch[item](t, s.length), kernel.Scratch[item](t, s.length)
		for row := i * rowsPerTask; row < min(s.rows, (i+1)*rowsPerTask); row++ {
			s.sortRow(t, row, items, spare)
		}
	}
	return func(t *kernel.Thread) { t.Parallel(kernel.CeilDiv(s.rows, rowsPerTask), task) }
}

func (s *keyed) isSparse() bool { return s.kept*sparse <= s.length }

// sortRow does a whole row on one thread.
func (s *keyed) sortRow(t *kernel.Thread, row int, items, spare []item) {
	if s.isSparse() {
		items = s.sift(t, row, items, spare)
	} else {
		words, step := s.rowWords(t, row, 0), s.inner
		for i := range items {
			items[i] = makeItem(words[i*step], i)
		}
	}
	s.order(t, row, items, spare, 0)
	s.emit(t, row, 0, items[:s.kept])
}

// sift makes the items of a last axis whose first word does not rule out that they are kept.
func (s *keyed) sift(t *kernel.Thread, row int, items, spare []item) []item {
	words := s.rowWords(t, row, 0)
	bound := smallest(words, raw.As[uint32](raw.Bytes(spare))[:s.kept])
	items = items[:0]
	for i, word := range words {
		if word <= bound {
			items = append(items, makeItem(word, i))
		}
	}
	return items
}

// order sorts items that hold the given word, and then each run of ties by the words after it.
func (s *keyed) order(t *kernel.Thread, row int, items, spare []item, word int) {
	sortItems(t, items, spare[:len(items)])
	if word++; word == s.keys.words {
		return
	}
	words := s.rowWords(t, row, word)
	for first, end := 0, 0; first < len(items); first = end {
		for end++; end < len(items) && items[end]>>32 == items[first]>>32; {
			end++
		}
		if run := items[first:end]; len(run) > 1 {
			t.Poll()
			for i, it := range run {
				run[i] = makeItem(words[indexOf(it)*s.inner], indexOf(it))
			}
			s.order(t, row, run, spare, word)
		}
	}
}

// emit writes the results of a row from index first on.
func (s *keyed) emit(t *kernel.Thread, row, first int, items []item) {
	if s.indices {
		indices := raw.As[int32](t.Out[len(s.sizes)])[row*s.kept+first:]
		for i, it := range items {
			indices[i] = int32(it)
		}
	}
	defer t.Release(t.Mark())
	start, step, room := s.start(row, s.length), s.inner, kernel.Scratch[int](t, min(len(items), placedAtOnce))
	for done := 0; done < len(items); done += len(room) {
		t.Poll()
		offsets := room[:min(len(room), len(items)-done)]
		for i, it := range items[done:][:len(offsets)] {
			offsets[i] = start + indexOf(it)*step
		}
		s.place(t, row, first+done, offsets)
	}
}

// Package kerneltest runs kernels in tests and benchmarks.
package kerneltest

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
)

const junk = 0xA5

// Run binds a kernel for every instruction set of this CPU, runs each on 1, 2 and
// 7 threads over dirty memory, and requires the same bytes from them all. It returns the outputs.
func Run(tb testing.TB, bind func(*kernel.Env) kernel.Kernel, in [][]byte, outSizes ...int) [][]byte {
	tb.Helper()
	var first [][]byte
	for _, isa := range kernel.ISAs {
		if !isa.Available() {
			continue
		}
		k := bind(&kernel.Env{ISA: isa})
		formed := Formed(tb, &k, in)
		for _, threads := range []int{1, 2, 7} {
			if isa == kernel.Portable && threads > 1 && isa != kernel.BestISA() {
				continue // it is slow, and divides its work like the others
			}
			t := start(tb, &k, threads, formed, outSizes)
			t.Run(&k)
			out := t.Out
			t.End()
			if first == nil {
				first = out
			}
			for i := range out {
				guard := out[i][len(out[i]):cap(out[i])]
				require.Equal(tb, len(guard), bytes.Count(guard, []byte{junk}), "%s on %s wrote past output %d", k.Name, isa, i)
				require.True(tb, bytes.Equal(first[i], out[i]), "%s on %s with %d threads differs in output %d", k.Name, isa, threads, i)
			}
		}
	}
	return first
}

// Bench times a kernel on the best instruction set and GOMAXPROCS threads.
func Bench(b *testing.B, bind func(*kernel.Env) kernel.Kernel, in [][]byte, outSizes ...int) {
	k := bind(&kernel.Env{ISA: kernel.BestISA()})
	t := start(b, &k, 0, Formed(b, &k, in), outSizes)
	defer t.End()
	b.ReportAllocs()
	for b.Loop() {
		t.Run(&k)
	}
}

// Formed returns the inputs that a kernel expects, with its forms among them.
func Formed(tb testing.TB, k *kernel.Kernel, in [][]byte) [][]byte {
	t, formed := &kernel.Thread{}, slices.Clone(in)
	t.Begin(tb.Context(), 0)
	defer t.End()
	for _, form := range k.Forms {
		dst := raw.Alloc(form.Size)
		if form.Input == kernel.NoInput {
			form.Pack(t, dst, nil)
			formed = append(formed, dst)
		} else {
			form.Pack(t, dst, in[form.Input])
			formed[form.Input] = dst
		}
	}
	return formed
}

func start(tb testing.TB, k *kernel.Kernel, threads int, in [][]byte, outSizes []int) *kernel.Thread {
	t := &kernel.Thread{}
	t.Begin(tb.Context(), threads)
	t.In, t.Shared, t.Out = in, dirty(k.Shared), nil
	for _, size := range outSizes {
		t.Out = append(t.Out, dirty(size))
	}
	return t
}

// dirty returns junk that is followed, within its capacity, by more.
func dirty(size int) []byte {
	b := raw.Alloc(size + 4*raw.CacheLine)
	for i := range b {
		b[i] = junk
	}
	return b[:size]
}

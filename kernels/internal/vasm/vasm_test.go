package vasm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// What the instructions compute is tested where they run, in packages simd and gemm.

func describe(target Target, body func(f *Func)) Files {
	p := NewPackage("p", "stem")
	body(p.Func(target, "f", "x unsafe.Pointer, n int"))
	return p.Files()
}

func TestLoopKeepsItsValuesAndNeedsNoCopies(t *testing.T) {
	files := describe(AVX2, func(f *Func) {
		x := f.Arg("x")
		scale, sum := f.Load(x.At(0)), f.Zero()
		f.Repeat(f.Arg("n"), 8, func() {
			product := f.Mul(F32, scale, scale) // the last mention of scale, which the next pass needs
			f.Set(sum, f.Add(F32, sum, product))
		})
		f.Store(x.At(32), sum)
	})
	_, code, _ := strings.Cut(string(files["stem_avx2_amd64.s"]), "TEXT ")
	assert.Equal(t, `·fAVX2(SB), NOSPLIT, $0-16
#define BODY
	MOVQ x+0(FP), AX
	VMOVUPS (AX), Y0
	VXORPS X1, X1, X1
	MOVQ n+8(FP), BX
	CMPQ BX, $8
	JLT l1
l2:
	VMULPS Y0, Y0, Y2
	VADDPS Y2, Y1, Y1
	SUBQ $8, BX
	CMPQ BX, $8
	JGE l2
l1:
	VMOVUPS Y1, 32(AX)
	VZEROUPPER
	RET
	BODY
#undef BODY
`, strings.ReplaceAll(code, " \\\n", "\n"))
}

func TestImpossibleDescriptionsPanic(t *testing.T) {
	for message, body := range map[string]func(f *Func){
		"fAVX2: no parameter y":               func(f *Func) { f.Arg("y") },
		"fAVX2: no exponent":                  func(f *Func) { f.Exponent(F32, f.Zero()) },
		"fAVX2: no conversion from F64 to I8": func(f *Func) { f.Convert(I8, F64, f.Zero()) },
		"fAVX2: out of vector registers": func(f *Func) {
			var all []Vec
			for range f.Vectors() + 1 {
				all = append(all, f.Zero())
			}
			for _, v := range all {
				f.Store(f.Arg("x").At(0), v)
			}
		},
	} {
		assert.PanicsWithValue(t, message, func() { describe(AVX2, body) })
	}
}

func TestCheckFindsStaleFiles(t *testing.T) {
	dir, files := t.TempDir(), describe(NEON, func(f *Func) { f.Store(f.Arg("x").At(0), f.Const(U32, 7)) })
	require.Error(t, files.Check(dir))
	require.NoError(t, files.Write(dir))
	require.NoError(t, files.Check(dir))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "stem_neon_arm64.s"), nil, 0o666))
	require.ErrorContains(t, files.Check(dir), "stem_neon_arm64.s is stale")
}

//go:build !(386 || amd64 || arm || arm64 || loong64 || mips64le || mipsle || ppc64le || riscv64 || wasm)

package raw

// Files are little-endian and are used in place, so any other machine would compute wrong numbers.
var _ int = "Amber runs on little-endian machines only"

// Package kernels computes tensor ops for the vm. Everything it takes and returns
// is internal to Amber, so that it stays free to change: it has no use outside.
//
// Each hot loop has AVX-512, AVX2 and NEON assembly, generated from one
// description, and a portable twin that gives the same bits.
package kernels

//go:build !purego

package recurrence

var generated = loopsAVX2

//go:build !purego

package recurrence

var generated = loopsNEON

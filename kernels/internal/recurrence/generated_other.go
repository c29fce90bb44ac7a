//go:build purego || !(amd64 || arm64)

package recurrence

var generated []loop

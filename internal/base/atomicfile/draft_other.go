//go:build !unix || aix

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
)

const onWindows = runtime.GOOS == "windows"

func openDescriptor(dir, name string) (*os.File, error) { return nil, nil }

func hold(*os.File) bool { return true }

// removeAbandoned relies on Windows, which does not remove a file that is open. WebAssembly has no way to tell.
func removeAbandoned(path string) {
	if onWindows {
		os.Remove(path)
	}
}

func inherit(draft *os.File, old fs.FileInfo) error {
	if err := draft.Chmod(old.Mode().Perm()); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func remove(draft *os.File) {
	draft.Close()
	os.Remove(draft.Name())
}

func publish(draft *os.File, path string) error {
	err := draft.Close()
	if err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if onWindows && errors.Is(err, fs.ErrPermission) {
		err = replaceMapped(draft.Name(), path)
	}
	if err != nil {
		os.Remove(draft.Name())
	}
	return err
}

// replaceMapped replaces a file that a process has mapped, which Windows lets be renamed but
// not removed. The old file takes a draft's name, so that a later write clears it away.
func replaceMapped(draftPath, path string) error {
	inUse, err := os.Open(draftPath) // or createDraft would take it for abandoned
	if err != nil {
		return err
	}
	aside, err := createDraft(path, 0o600)
	inUse.Close()
	if err != nil {
		return err
	}
	aside.Close()
	if err := os.Rename(path, aside.Name()); err != nil {
		os.Remove(aside.Name())
		return err
	}
	if err := os.Rename(draftPath, path); err != nil {
		return errors.Join(err, os.Rename(aside.Name(), path))
	}
	os.Remove(aside.Name())
	return nil
}

//go:build unix && !aix

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// openDescriptor returns a copy of the descriptor that a path in /dev/fd names, which shares its
// position and appends if it does. For any other path it returns nil.
func openDescriptor(dir, name string) (*os.File, error) {
	number, err := strconv.Atoi(name)
	if err != nil {
		return nil, nil
	}
	here, _ := filepath.EvalSymlinks(dir)
	descriptors, _ := filepath.EvalSymlinks("/dev/fd")
	if here == "" || here != descriptors {
		return nil, nil
	}
	duplicate, err := unix.FcntlInt(uintptr(number), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir + name, Err: err}
	}
	return os.NewFile(uintptr(duplicate), dir+name), nil
}

// lock takes a lock that ends with the process, on a draft that still has its name.
func lock(draft *os.File) error {
	if err := unix.Flock(int(draft.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return err
	}
	opened, _ := draft.Stat()
	if named, err := os.Lstat(draft.Name()); err != nil || !os.SameFile(opened, named) {
		return unix.EWOULDBLOCK
	}
	return nil
}

// hold reports whether a new draft is ours. On a file system without locks it is, as nobody removes drafts there.
func hold(draft *os.File) bool { return !errors.Is(lock(draft), unix.EWOULDBLOCK) }

func removeAbandoned(path string) {
	draft, err := os.OpenFile(path, os.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer draft.Close()
	if lock(draft) == nil {
		os.Remove(path)
	}
}

// inherit gives the draft the old file's owner, group and permissions, as far as this user may.
func inherit(draft *os.File, old fs.FileInfo) error {
	mode := old.Mode().Perm()
	owner := old.Sys().(*syscall.Stat_t)
	if draft.Chown(int(owner.Uid), int(owner.Gid)) != nil && draft.Chown(-1, int(owner.Gid)) != nil {
		others := mode & 0o007
		mode = mode&^0o070 | mode&(others<<3) // another group gets no more than everybody had
	}
	return draft.Chmod(mode)
}

// remove closes the draft last, since closing gives up the lock.
func remove(draft *os.File) {
	os.Remove(draft.Name())
	draft.Close()
}

func publish(draft *os.File, path string) error {
	if err := os.Rename(draft.Name(), path); err != nil {
		remove(draft)
		return err
	}
	// The new name lasts through a power cut once its folder is synced, which not every system allows.
	dir, _ := filepath.Split(path)
	if folder, err := os.Open(dir + "."); err == nil {
		_ = folder.Sync()
		folder.Close()
	}
	return draft.Close()
}

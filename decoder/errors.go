package decoder

import (
	"errors"
	"fmt"

	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/base/bug"
	"github.com/amber/amber/internal/base/filekind"
)

// ErrNotArtifact is wrapped by the error for some other kind of file, which says what kind.
var ErrNotArtifact = errors.New("not an Amber artifact")

// Error says where and how an artifact is damaged or malformed.
type Error struct {
	// Place is "header", "section table" or a section, such as "section CODE".
	Place string
	// Offset counts from the start of the section's decompressed bytes, or else of
	// the file. It is negative when the message gives the place some other way.
	Offset  int64
	Message string
}

func (e *Error) Error() string {
	if e.Offset < 0 {
		return e.Place + ": " + e.Message
	}
	return fmt.Sprintf("%s, offset %d: %s", e.Place, e.Offset, e.Message)
}

// VersionError refuses an artifact that needs a newer runner.
type VersionError struct {
	Needs, Runner format.Version
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("the artifact needs format %s, and this runner reads up to %s: use a newer runner, or compile with --target %[2]s",
		e.Needs, e.Runner)
}

// refusal carries an error from deep in the reader up to catch.
type refusal struct{ err error }

// catch, when deferred, turns any panic into an error.
func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case refusal:
		*err = r.err
	default:
		*err = bug.Of(r)
	}
}

func failAt(place string, offset int, format string, args ...any) {
	panic(refusal{&Error{place, int64(offset), fmt.Sprintf(format, args...)}})
}

func notArtifact(data []byte) error {
	kind := filekind.Of(data)
	if kind.IsSource() {
		return fmt.Errorf("%w: this is %s; make one with `amber compile FILE -o OUT.bc`", ErrNotArtifact, kind)
	}
	return fmt.Errorf("%w: this is %s", ErrNotArtifact, kind)
}

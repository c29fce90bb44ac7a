package ir

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/amber/amber/tensor"
)

// Version is a version of the artifact format: the major number in the high
// half and the minor in the low, so that later versions are greater.
type Version uint32

// The versions of the format.
const (
	Version10 Version = 1 << 16
	Version11 Version = 1<<16 | 1
)

// Versions lists every version of the format, oldest first.
var Versions = []Version{Version10, Version11}

// DTypeSince gives the first version of each element type that format 1.0 lacks.
var DTypeSince = map[tensor.DType]Version{}

// GrownEnum is an Enum that has gained values after its first version.
type GrownEnum interface {
	Enum
	// Since returns the first version with the receiver's value.
	Since() Version
}

// Current returns the newest version.
func Current() Version { return Versions[len(Versions)-1] }

// VersionOf returns the version with the given numbers.
func VersionOf(major, minor uint16) Version { return Version(major)<<16 | Version(minor) }

// ParseVersion reads a version such as "1.0", which need not be one that exists.
func ParseVersion(text string) (Version, error) {
	before, after, _ := strings.Cut(text, ".")
	major, majorErr := strconv.ParseUint(before, 10, 16)
	minor, minorErr := strconv.ParseUint(after, 10, 16)
	if majorErr != nil || minorErr != nil || major == 0 {
		return 0, fmt.Errorf("expected a version such as %s, found %q", Current(), text)
	}
	return VersionOf(uint16(major), uint16(minor)), nil
}

// Numbers returns the major and the minor number.
func (v Version) Numbers() (major, minor uint16) { return uint16(v >> 16), uint16(v) }

func (v Version) String() string { return fmt.Sprintf("%d.%d", v>>16, uint16(v)) }

// Since returns the first version with the op.
func (op Op) Since() Version { return max(table[op].Since, Version10) }

// In reports whether a file of version v may hold the op.
func (op Op) In(v Version) bool {
	return op.Since() <= v && (table[op].Until == 0 || v <= table[op].Until)
}

// Need is a use of something that only later versions can express.
type Need struct {
	Version Version
	// Feature is, for example, "op add_v2" or "element type i48".
	Feature string
	Place   string
}

func (n *Need) Error() string {
	return fmt.Sprintf("%s: %s needs format %s", n.Place, n.Feature, n.Version)
}

// Needs returns the first version that can express the field's value, and what about the value sets it.
func (f Field) Needs() (Version, string) {
	version, feature := Version10, ""
	raise := func(v Version, format string, args ...any) {
		if v > version {
			version, feature = v, fmt.Sprintf(format, args...)
		}
	}
	switch p := f.Ptr.(type) {
	case *tensor.DType:
		raise(DTypeSince[*p], "element type %s", *p)
	case *[]Type:
		for _, t := range *p {
			raise(DTypeSince[t.DType], "element type %s", t.DType)
		}
	case GrownEnum:
		raise(p.Since(), "%s=%s", f.Name, p.Names()[f.EnumValue().Uint()])
	}
	if f.Since > version && !f.IsZero() {
		raise(f.Since, "attribute %s", f.Name)
	}
	return version, feature
}

// Oldest returns the oldest version that can express the module's live
// functions, and the reason why the one before it cannot, if there is one.
func Oldest(m *Module) (Version, *Need) {
	var reason *Need
	for _, v := range Versions[:len(Versions)-1] {
		need := Exceeds(m, v)
		if need == nil {
			return v, reason
		}
		reason = need
	}
	return Current(), reason
}

// Exceeds returns the first thing in the module that version v cannot express, or nil.
func Exceeds(m *Module, v Version) *Need {
	for _, variable := range m.Variables {
		if need := typesExceed(v, variable.Type); need != nil {
			need.Place = fmt.Sprintf("variable %q", variable.Name)
			return need
		}
	}
	for _, f := range m.Live() {
		if need := typesExceed(v, slices.Concat(Types(f.Body.Params), f.Results)...); need != nil {
			need.Place = fmt.Sprintf("function %q", f.Name)
			return need
		}
		for in := range f.Body.All() {
			if need := in.exceeds(v); need != nil {
				need.Place = fmt.Sprintf("function %q: %s", f.Name, in.Place())
				return need
			}
		}
	}
	return nil
}

func (in *Instr) exceeds(v Version) *Need {
	op, attrs := in.Downgraded(v)
	if !op.In(v) {
		return &Need{Version: op.Since(), Feature: "op " + op.String()}
	}
	for _, f := range Fields(attrs) {
		if since, feature := f.Needs(); since > v {
			return &Need{Version: since, Feature: feature + " of " + op.String()}
		}
	}
	types := Types(in.Results)
	for _, r := range in.Regions {
		types = append(types, Types(r.Params)...)
	}
	return typesExceed(v, types...)
}

func typesExceed(v Version, types ...Type) *Need {
	for _, t := range types {
		if since := DTypeSince[t.DType]; since > v {
			return &Need{Version: since, Feature: "element type " + t.DType.String()}
		}
	}
	return nil
}

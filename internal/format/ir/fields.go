package ir

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Field is one attribute of an instruction. Through fields, the writer, reader,
// printer and verifier handle every op without knowing any.
type Field struct {
	// Name is the Go field's name in snake case.
	Name string
	// Ptr is a *int, *bool, *string, *[]int, *Sizes, *Extent, *tensor.DType,
	// *[]Type, **Blob, **Func, **Variable, or a pointer to an Enum.
	Ptr any
	// Since is the first format version with the field. A field that is added to
	// a frozen struct has a tag such as `since:"1.1"`, and is zero in older files.
	Since Version
}

type fieldPath struct {
	name  string
	index []int
	since Version
}

var fieldPaths sync.Map // reflect.Type -> []fieldPath

// Fields returns the fields of an attribute struct in order, with embedded structs flattened.
func Fields(attrs any) []Field {
	if attrs == nil {
		return nil
	}
	value := reflect.ValueOf(attrs).Elem()
	paths := pathsOf(value.Type())
	fields := make([]Field, len(paths))
	for i, path := range paths {
		fields[i] = Field{path.name, value.FieldByIndex(path.index).Addr().Interface(), path.since}
	}
	return fields
}

// FieldsIn returns those fields that a file of version v stores.
func FieldsIn(attrs any, v Version) []Field {
	return slices.DeleteFunc(Fields(attrs), func(f Field) bool { return f.Since > v })
}

// EnumValue returns the number that an Enum field holds, as a settable value.
func (f Field) EnumValue() reflect.Value { return reflect.ValueOf(f.Ptr).Elem() }

// IsZero reports whether the field holds zero, false or nothing.
func (f Field) IsZero() bool {
	value := reflect.ValueOf(f.Ptr).Elem()
	return value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0
}

// Len returns the length of a list, and 0 for any other field.
func (f Field) Len() int {
	if value := reflect.ValueOf(f.Ptr).Elem(); value.Kind() == reflect.Slice {
		return value.Len()
	}
	return 0
}

func pathsOf(t reflect.Type) []fieldPath {
	if paths, ok := fieldPaths.Load(t); ok {
		return paths.([]fieldPath)
	}
	var paths []fieldPath
	for _, f := range reflect.VisibleFields(t) {
		if !f.Anonymous {
			since, _ := ParseVersion(f.Tag.Get("since")) // zero without a tag
			paths = append(paths, fieldPath{snakeCase(f.Name), f.Index, max(since, Version10)})
		}
	}
	fieldPaths.Store(t, paths)
	return paths
}

func snakeCase(name string) string {
	var s strings.Builder
	afterLower := false
	for _, r := range name {
		if unicode.IsUpper(r) && afterLower {
			s.WriteByte('_')
		}
		afterLower = unicode.IsLower(r)
		s.WriteRune(unicode.ToLower(r))
	}
	return s.String()
}

// MapSizes returns a copy of attrs in which each entry of each Sizes and Extent
// field, in order, has passed through f.
func MapSizes(attrs any, f func(size int) int) any {
	if attrs == nil {
		return nil
	}
	clone := reflect.New(reflect.TypeOf(attrs).Elem())
	clone.Elem().Set(reflect.ValueOf(attrs).Elem())
	for _, field := range Fields(clone.Interface()) {
		switch p := field.Ptr.(type) {
		case *Extent:
			*p = Extent(f(int(*p)))
		case *Sizes:
			*p = slices.Clone(*p)
			for i, size := range *p {
				(*p)[i] = f(size)
			}
		}
	}
	return clone.Interface()
}

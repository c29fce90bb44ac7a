// Package fingerprint writes code as bytes that are equal only for code that does the same.
// They are keys for finding repeats. Large constants are named by address, so whoever keeps a key must keep them too.
package fingerprint

import (
	"encoding/binary"
	"reflect"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
)

// ByContent is the size in bytes up to which constants are told apart by content.
const ByContent = 64

// Key is a fingerprint in the making. Its zero value is empty.
type Key []byte

// Int appends a number.
func (k *Key) Int(n int) { *k = binary.AppendVarint(*k, int64(n)) }

// Ints appends a list.
func (k *Key) Ints(list []int) {
	k.Int(len(list))
	for _, n := range list {
		k.Int(n)
	}
}

// Bool appends a flag.
func (k *Key) Bool(flag bool) { k.field(reflect.ValueOf(flag)) }

// Address appends the identity of what a pointer points to.
func (k *Key) Address(pointer any) {
	*k = binary.AppendUvarint(*k, uint64(reflect.ValueOf(pointer).Pointer()))
}

// Type appends a type.
func (k *Key) Type(t ir.Type) {
	k.Int(int(t.DType))
	k.Ints(t.Shape)
}

// Op appends an op and its attributes.
func (k *Key) Op(op ir.Op, attrs any) {
	k.Int(int(op))
	switch a := attrs.(type) {
	case nil:
	case *ir.Constant:
		k.Type(ir.TensorOf(a.DType, a.Shape...))
		if a.Data.Len() <= ByContent {
			*k = append(*k, kernel.Bytes(a.Data)...)
		} else {
			k.Address(a.Data)
		}
	default:
		k.field(reflect.ValueOf(a).Elem())
	}
}

func (k *Key) field(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			k.field(v.Field(i))
		}
	case reflect.Slice:
		k.Int(v.Len())
		for i := range v.Len() {
			k.field(v.Index(i))
		}
	case reflect.String:
		k.Int(v.Len())
		*k = append(*k, v.String()...)
	case reflect.Bool:
		if *k = append(*k, 0); v.Bool() {
			(*k)[len(*k)-1] = 1
		}
	case reflect.Pointer:
		*k = binary.AppendUvarint(*k, uint64(v.Pointer()))
	case reflect.Int:
		*k = binary.AppendVarint(*k, v.Int())
	default:
		*k = binary.AppendUvarint(*k, v.Uint())
	}
}

// Regions appends regions, and reports whether it could: they must use no value from outside.
func (k *Key) Regions(regions ...*ir.Region) bool {
	return len(regions) == 0 || k.regions(regions, map[*ir.Value]int{})
}

func (k *Key) regions(regions []*ir.Region, numbers map[*ir.Value]int) bool {
	closed := true
	define := func(values []*ir.Value) {
		k.Int(len(values))
		for _, v := range values {
			numbers[v] = len(numbers)
			k.Type(v.Type)
		}
	}
	use := func(values []*ir.Value) {
		k.Int(len(values))
		for _, v := range values {
			number, defined := numbers[v]
			closed = closed && defined
			k.Int(number)
		}
	}
	k.Int(len(regions))
	for _, r := range regions {
		define(r.Params)
		k.Int(len(r.Body))
		for _, in := range r.Body {
			k.Op(in.Op, in.Attrs)
			if use(in.Args); !closed || !k.regions(in.Regions, numbers) {
				return false
			}
			define(in.Results)
		}
		use(r.Results)
	}
	return closed
}

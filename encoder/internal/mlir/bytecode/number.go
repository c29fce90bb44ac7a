package bytecode

import (
	"math"
	"strconv"
	"strings"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// width returns the bits in an element of type t, and whether it is a signed integer.
func (r *Reader) width(t mlir.Type) (bits int, signed bool) {
	s, _ := t.(mlir.Scalar)
	name := string(s)
	if part, ok := strings.CutPrefix(name, "complex<"); ok && !strings.HasPrefix(part, "complex") {
		bits, _ = r.width(mlir.Scalar(strings.TrimSuffix(part, ">")))
		return 2 * bits, false
	}
	if name == "index" {
		return 64, true
	}
	digits := strings.TrimLeft(name, "bfistu")
	digits, _, _ = strings.Cut(digits, "E")
	bits, err := strconv.Atoi(digits)
	if err != nil || bits < 1 || bits > 64 {
		r.Failf("expected numbers of at most 64 bits, found %.80s", t)
	}
	return bits, bits > 1 && (name[0] == 'i' || name[0] == 's')
}

// bits reads the bits of a number of type t, sign-extended if it is a signed integer.
func (r *Reader) bits(t mlir.Type) int64 {
	var v int64
	width, signed := r.width(t)
	if width <= 8 {
		v = int64(r.Byte())
	} else {
		v = r.Int()
	}
	if signed {
		return v << (64 - width) >> (64 - width)
	}
	return v
}

// Integer reads an integer with its type.
func Integer(r *Reader) mlir.Attr {
	t := r.Scalar()
	if t == "i1" {
		return Bool(r)
	}
	return mlir.Int{Value: r.bits(t), Type: t}
}

// Float reads a float with its type.
func Float(r *Reader) mlir.Attr {
	t := r.Scalar()
	return r.float(t, uint64(r.bits(t)))
}

func (r *Reader) float(t mlir.Scalar, bits uint64) mlir.Float {
	dtype, err := tensor.ParseDType(string(t))
	if err != nil || !dtype.IsFloat() {
		r.Failf("expected a float type, found %s", t)
	}
	return mlir.Float{Value: scalar.Float(dtype, bits&(math.MaxUint64>>(64-dtype.Bits()))), Type: t}
}

func denseArray(r *Reader) mlir.Attr {
	t, n, data := r.Scalar(), r.Uint(), r.Blob()
	dtype, err := tensor.ParseDType(string(t))
	if err != nil || dtype.IsComplex() || n != uint64(len(data)/dtype.Size()) {
		r.Failf("expected an array of %d real numbers, found %d bytes of %s", n, len(data), t)
	}
	r.extent.size += int(n)
	if dtype.IsFloat() {
		floats := make(mlir.Array, n)
		for i := range floats {
			floats[i] = r.float(t, scalar.Get(dtype, data, i))
		}
		return floats
	}
	ints := make(mlir.DenseArray, n)
	for i := range ints {
		ints[i] = scalar.Int(dtype, scalar.Get(dtype, data, i))
	}
	return ints
}

// Dense reads a tensor constant.
func Dense(r *Reader) mlir.Attr {
	t := As[*mlir.Tensor](r, "a tensor type", r.Type())
	return r.dense(t, r.Blob())
}

func denseResource(r *Reader) mlir.Attr {
	t := As[*mlir.Tensor](r, "a tensor type", r.Type())
	resource := pick(r, "resource", r.file.resources, r.Uint())
	blob := resource.data
	if blob.left() == 0 {
		r.Failf("%s", mlir.ElidedMessage)
	}
	alignment, size := blob.Uint(), blob.Uint()
	blob.align(alignment)
	data := blob.bytes(size)
	elem, _ := t.Elem.(mlir.Scalar)
	if resource.used && (mlir.Storage(t.Elem).Bits() < 8 || elem.Holder() != 0) {
		r.extent.size += len(data) // narrow elements are rewritten for each type that shares them
	}
	resource.used = true
	dense := r.dense(t, data)
	dense.Name = resource.name
	return dense
}

func (r *Reader) dense(t *mlir.Tensor, data []byte) *mlir.Dense {
	elem := t.Elem
	if q, ok := elem.(*mlir.Quantized); ok {
		elem = q.Storage
	}
	bits, signed := r.width(elem)
	count, size, stored := r.elements(t), int64(bits+7)/8, int64(len(data))
	switch {
	case bits == 1 && stored == 1 && (count == 1 || count > 8 || data[0] == 0 || data[0] == 0xff):
		data = []byte{min(data[0], 1)}
	case bits == 1 && stored == (count+7)/8:
		packed := data
		data = make([]byte, count)
		for i := range data {
			data[i] = packed[i/8] >> (i % 8) & 1
		}
	case stored != size && stored != count*size:
		r.Failf("expected %d or %d bytes for %.80s, found %d", size, count*size, t, stored)
	case bits < 8:
		data = extended(data, bits, signed)
	}
	if count == 0 {
		return &mlir.Dense{Type: t}
	}
	splat := int64(len(data)) == size
	if held, _ := elem.(mlir.Scalar); held.Holder() != 0 {
		data = held.Widened(data)
	}
	return &mlir.Dense{Type: t, Data: data, Splat: splat}
}

// extended fills the unused bits of narrow elements with their sign, or with zeros.
func extended(data []byte, bits int, signed bool) []byte {
	out, unused := make([]byte, len(data)), 8-bits
	for i, b := range data {
		out[i] = b << unused >> unused
		if signed {
			out[i] = byte(int8(b<<unused) >> unused)
		}
	}
	return out
}

func (r *Reader) elements(t *mlir.Tensor) int64 {
	const most = 1 << 56
	count := int64(1)
	for _, n := range t.Shape {
		if n < 0 || n > 0 && count > most/n {
			r.Failf("expected a constant of static shape with at most 2^56 elements, found %.80s", t)
		}
		count *= n
	}
	if t.Unranked {
		r.Failf("expected a constant of static shape, found %.80s", t)
	}
	return count
}

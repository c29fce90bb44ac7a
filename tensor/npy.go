package tensor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/amber/amber/internal/base/raw"
)

const npyMagic = "\x93NUMPY"

// npyCodes are NumPy's names for the element types that it has.
var npyCodes = [len(dtypes)]string{
	Bool: "b1", I8: "i1", I16: "i2", I32: "i4", I64: "i8", U8: "u1", U16: "u2", U32: "u4", U64: "u8",
	F16: "f2", F32: "f4", F64: "f8", C64: "c8", C128: "c16",
}

// npyUntyped is the code under which NumPy saves most types of the ml_dtypes package.
const npyUntyped = "V1"

// npyExtensions are the codes of that package's types. Only one of them has two bytes, and only one calls itself a float.
var npyExtensions = map[string]DType{npyUntyped: U8, "f1": F8E5M2, "V2": BF16}

// errNotNumbers marks an array of strings, objects, dates or records.
var errNotNumbers = errors.New("expected an array of numbers or booleans")

func decodeNPY(data []byte) (Member, error) {
	text, data, err := splitNPY(data)
	if err != nil {
		return Member{}, err
	}
	header, err := parseNPYHeader(text)
	if err != nil {
		return Member{}, fmt.Errorf("npy header: %w", err)
	}
	code := strings.TrimLeft(header.descr, "<>|=")
	dtype, isExtension := npyExtensions[code]
	if !isExtension {
		known := slices.Index(npyCodes[:], code)
		if known <= 0 {
			return Member{}, fmt.Errorf("%w, found the NumPy type %.40q", errNotNumbers, header.descr)
		}
		dtype = DType(known)
	}
	t, err := FromBytes(dtype, data, header.shape...)
	if err != nil {
		return Member{}, err
	}
	if header.descr[0] == '>' {
		t.data = byteSwapped(t.data, dtype.part().Size())
	}
	if header.fortran {
		t.data = rowMajor(t)
	}
	t.data = normalized(dtype, t.data)
	m := Member{Tensor: t, Untyped: code == npyUntyped}
	if noted, err := ParseDType(header.comment); err == nil && m.As(noted).dtype == noted {
		m = Member{Tensor: m.As(noted)}
	}
	return m, nil
}

// splitNPY separates the header's text from the elements.
func splitNPY(data []byte) (header string, elements []byte, err error) {
	if len(data) < 12 || string(data[:len(npyMagic)]) != npyMagic {
		return "", nil, fmt.Errorf("expected an npy header, found %q", data[:min(len(data), 12)])
	}
	var length uint64
	switch major := data[6]; major {
	case 1:
		length, data = uint64(binary.LittleEndian.Uint16(data[8:])), data[10:]
	case 2, 3:
		length, data = uint64(binary.LittleEndian.Uint32(data[8:])), data[12:]
	default:
		return "", nil, fmt.Errorf("expected npy version 1, 2 or 3, found %d", major)
	}
	if length > uint64(len(data)) {
		return "", nil, fmt.Errorf("the file is truncated: expected an npy header of %d bytes, found %d", length, len(data))
	}
	return string(data[:length]), data[length:], nil
}

type npyHeader struct {
	descr   string
	fortran bool
	shape   []int
	// comment follows the dictionary. Amber names there a type that descr cannot.
	comment string
}

// parseNPYHeader reads a Python dictionary such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
func parseNPYHeader(text string) (h npyHeader, err error) {
	// value returns what stands between the key's colon, with open after it, and one of the closing characters.
	value := func(key, open, closing, expected string) string {
		_, rest, _ := strings.Cut(strings.ReplaceAll(text, `"`, "'"), "'"+key+"'")
		rest, found := strings.CutPrefix(strings.TrimLeft(rest, ": "), open)
		if end := strings.IndexAny(rest, closing); found && end >= 0 {
			return strings.TrimSpace(rest[:end])
		}
		if err == nil {
			err = fmt.Errorf("expected %s for %s, found %.40q", expected, key, strings.TrimSpace(rest))
		}
		return ""
	}
	if _, comment, found := strings.Cut(text, "} #"); found {
		h.comment = strings.TrimSpace(comment)
	}
	if strings.Contains(text, "'descr': [") {
		return h, fmt.Errorf("%w, found one of records", errNotNumbers)
	}
	h.descr = value("descr", "'", "'", "the name of a plain type")
	order := value("fortran_order", "", ",}", "True or False")
	sizes := value("shape", "(", ")", "a tuple")
	if err != nil {
		return h, err
	}
	if h.fortran = order == "True"; !h.fortran && order != "False" {
		return h, fmt.Errorf("expected True or False for fortran_order, found %.40q", order)
	}
	if sizes == "" {
		return h, nil
	}
	for field := range strings.SplitSeq(strings.TrimSuffix(sizes, ","), ",") {
		size, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(field), "L")) // Python 2 wrote 3L
		if err != nil || len(h.shape) == maxRank {
			return h, fmt.Errorf("expected a shape of at most %d sizes, found %.80q", maxRank, sizes)
		}
		h.shape = append(h.shape, size)
	}
	return h, nil
}

func byteSwapped(data []byte, size int) []byte {
	swapped := append(raw.Alloc(len(data))[:0], data...)
	for element := range slices.Chunk(swapped, size) {
		slices.Reverse(element)
	}
	return swapped
}

// rowMajor returns the elements of t, which holds them with its first axis varying fastest.
func rowMajor(t *Tensor) []byte {
	size := t.dtype.Size()
	out := raw.Alloc(len(t.data))
	strides := make([]int, len(t.shape))
	for axis, stride := 0, size; axis < len(t.shape); axis++ {
		strides[axis], stride = stride, stride*t.shape[axis]
	}
	index := make([]int, len(t.shape))
	from := 0
	for element := range slices.Chunk(out, size) {
		copy(element, t.data[from:])
		for axis := len(index) - 1; axis >= 0; axis-- {
			from += strides[axis]
			if index[axis]++; index[axis] < t.shape[axis] {
				break
			}
			from -= index[axis] * strides[axis]
			index[axis] = 0
		}
	}
	return out
}

// encodeNPY returns the header and the elements.
func encodeNPY(m Member) [][]byte {
	t, data := m.Tensor, m.Tensor.data
	code := npyCodes[t.dtype]
	if code == "" || m.Untyped {
		code = "V" + strconv.Itoa(t.dtype.Size())
	}
	if t.dtype == I2 || t.dtype == I4 {
		data = normalized(t.dtype-I2+U2, data) // ml_dtypes keeps the spare bits clear
	}
	order := "<"
	if t.dtype.Size() == 1 {
		order = "|"
	}
	shape := ""
	for _, size := range t.shape {
		shape += strconv.Itoa(size) + ", "
	}
	text := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': (%s), }", order, code, strings.TrimSuffix(shape, " "))
	if code == npyUntyped && !m.Untyped {
		text += " # " + t.dtype.String()
	}
	const before = len(npyMagic) + 4
	text += strings.Repeat(" ", raw.RoundUp(before+len(text)+1)-before-len(text)-1) + "\n"
	header := binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(text)))
	return [][]byte{append(header, text...), data}
}

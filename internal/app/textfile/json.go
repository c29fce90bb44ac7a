package textfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// maxName bounds the path to an array, and so the depth of objects.
const maxName = 1024

// jsonReader finds where each array lies. Package json cannot, as Python writes NaN and Infinity bare.
type jsonReader struct {
	text    string
	at      int
	members []Member
}

// decodeJSON reads one array, or an object of them. Those in nested objects have names such as batch.ids.
func decodeJSON(text string) ([]Member, error) {
	r := &jsonReader{text: text}
	if err := r.value(""); err != nil {
		return nil, err
	}
	if r.peek() != "" {
		return nil, r.expected("the end of the file")
	}
	return r.members, nil
}

// peek returns the next character that is not a space, or "" at the end.
func (r *jsonReader) peek() string {
	rest := strings.TrimLeft(r.text[r.at:], " \t\r\n")
	r.at = len(r.text) - len(rest)
	return rest[:min(len(rest), 1)]
}

func (r *jsonReader) accept(character string) bool {
	found := r.peek() == character
	if found {
		r.at++
	}
	return found
}

func (r *jsonReader) line(offset int) int { return 1 + strings.Count(r.text[:offset], "\n") }

func (r *jsonReader) expected(what string) error {
	return fmt.Errorf("line %d: expected %s, found %.20q", r.line(r.at), what, r.text[r.at:])
}

func (r *jsonReader) value(path string) error {
	if !r.accept("{") {
		return r.array(strings.TrimPrefix(path, "."))
	}
	if r.accept("}") {
		return nil
	}
	for {
		var key string
		if r.peek() != `"` {
			return r.expected("a name in double quotes")
		}
		end := endOfString(r.text, r.at)
		if json.Unmarshal([]byte(r.text[r.at:end]), &key) != nil || len(path)+len(key) > maxName {
			return r.expected(fmt.Sprintf("a name of at most %d bytes", maxName))
		}
		if r.at = end; !r.accept(":") {
			return r.expected("a colon")
		}
		if err := r.value(path + "." + key); err != nil {
			return err
		}
		if r.accept("}") {
			return nil
		}
		if !r.accept(",") {
			return r.expected("a comma or a closing brace")
		}
	}
}

// array notes the value that comes next. It is parsed only if something needs it.
func (r *jsonReader) array(name string) error {
	r.peek()
	start := r.at
	for depth := 0; r.at < len(r.text); {
		c := r.text[r.at]
		if depth == 0 && strings.IndexByte(",]} \t\r\n", c) >= 0 {
			break
		}
		switch c {
		case '"':
			r.at = endOfString(r.text, r.at) - 1
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		r.at++
	}
	if r.at == start {
		return r.expected("a value")
	}
	values := r.text[start:r.at]
	r.members = append(r.members, Member{name, func(port vm.Port) (*tensor.Tensor, error) {
		t, err := Parse(values, port)
		if syntax, ok := errors.AsType[*tensor.SyntaxError](err); ok {
			return nil, fmt.Errorf("line %d: %w", r.line(start+syntax.Offset), err)
		}
		return t, err
	}})
	return nil
}

// endOfString returns the offset after the string that starts at offset start.
func endOfString(text string, start int) int {
	for at := start + 1; at < len(text); at++ {
		switch text[at] {
		case '\\':
			at++
		case '"':
			return at + 1
		}
	}
	return len(text)
}

// WriteJSON writes an object that has each tensor, as nested arrays, under its name.
func WriteJSON(w io.Writer, members []tensor.Member) error {
	out := bufio.NewWriter(w) // which keeps any error for Flush
	_, _ = out.WriteString("{")
	for i, m := range members {
		if err := checkWritable(m); err != nil {
			return err
		}
		if i > 0 {
			_, _ = out.WriteString(",")
		}
		name, _ := json.Marshal(m.Name) // any string can be
		fmt.Fprintf(out, "\n  %s: ", name)
		writeArray(out, m.Tensor, m.Tensor.Shape(), 0)
	}
	_, _ = out.WriteString("\n}\n")
	return out.Flush()
}

// checkWritable refuses what holds no values, but would take any amount of text.
func checkWritable(m tensor.Member) error {
	const maxEmptyRows = 1 << 24
	rows := 1
	for _, size := range m.Tensor.Shape() {
		if size == 0 {
			break
		}
		rows *= size
	}
	if m.Tensor.DType().Size() == 0 || m.Tensor.Len() == 0 && rows > maxEmptyRows {
		return fmt.Errorf("%q holds no values that text can show: use .npz", m.Name)
	}
	return nil
}

// writeArray writes block i of those that have the given shape, which is the end of t's.
func writeArray(out *bufio.Writer, t *tensor.Tensor, shape []int, i int) {
	if len(shape) == 0 {
		_, _ = out.Write(AppendJSON(out.AvailableBuffer(), t, i))
		return
	}
	_ = out.WriteByte('[')
	for j := range shape[0] {
		if j > 0 {
			_, _ = out.WriteString(", ")
		}
		writeArray(out, t, shape[1:], i*shape[0]+j)
	}
	_ = out.WriteByte(']')
}

// notNumbers are spelled so that both Python's float and JavaScript's Number read them.
var notNumbers = map[string]string{"nan": `"NaN"`, "inf": `"Infinity"`, "-inf": `"-Infinity"`}

// AppendJSON appends element i. What JSON has no number for is a string: "NaN", "-Infinity", "1+2i".
func AppendJSON(text []byte, t *tensor.Tensor, i int) []byte {
	if t.DType().IsComplex() {
		return append(t.AppendElement(append(text, '"'), i), '"')
	}
	start := len(text)
	text = t.AppendElement(text, i)
	if bytes.IndexByte(text[start:], 'n') >= 0 {
		return append(text[:start], notNumbers[string(text[start:])]...)
	}
	return text
}

package mutate

import (
	"archive/zip"
	"bytes"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	tokens   = regexp.MustCompile(`"[^"\n]*"|[%@#^!]?[A-Za-z_][\w.]*|%\d+|\d+|\S`)
	integers = regexp.MustCompile(`-?\d+`)
	elements = regexp.MustCompile(`(?:[x< ])(?:ui|[iufc]|bf)\d+\w*`)
)

// Text changes numbers, types, tokens and lines. It suits MLIR, assembly and JSON alike; donor lends tokens and lines.
func Text(r *rand.Rand, text, donor []byte) []byte {
	for range few(r) {
		// Searching a window keeps the cost of a change independent of the file's size.
		start := r.IntN(len(text) + 1)
		start = choose(r, start, start, start, 0) * min(len(text)/window, 1)
		find := func(pattern *regexp.Regexp) (from, to int) {
			matches := pattern.FindAllIndex(text[start:min(len(text), start+window)], -1)
			if len(matches) == 0 {
				return start, start
			}
			match := choose(r, matches...)
			return start + match[0], start + match[1]
		}
		from, to := find(tokens)
		var replacement []byte
		switch r.IntN(16) {
		case 0, 1, 2, 3, 4:
			from, to = find(integers)
			old, _ := strconv.ParseInt(string(text[from:to]), 10, 64) // 0 will do for what is no number
			replacement = strconv.AppendInt(nil, edge(r, old), 10)
		case 5, 6: // a size, in every type that has it
			from, to = find(integers)
			old, size := string(text[from:to]), choose(r, "0", "1", "?", strconv.FormatInt(edge(r, 2), 10))
			text = []byte(strings.NewReplacer("<"+old+"x", "<"+size+"x", "x"+old+"x", "x"+size+"x", ": "+old+"}", ": "+size+"}").Replace(string(text)))
			continue
		case 7, 8: // an element type, everywhere
			if from, to = find(elements); from < to {
				name := choose(r, "i1", "i4", "i8", "ui8", "u8", "i16", "i32", "i48", "i64", "ui64", "index", "f16", "bf16", "f32", "f64", "f8E4M3FN", "c64", "complex<f32>")
				text = bytes.ReplaceAll(text, text[from+1:to], []byte(name))
			}
			continue
		case 9, 10, 11:
			replacement = similarToken(r, text[from:to], choose(r, text[start:], donor))
		case 12:
			replacement = bytes.Repeat(text[from:to], choose(r, 0, 0, 0, 2, 100_000/(to-from+1)))
		case 13: // a list loses or repeats an item
			if comma := bytes.IndexByte(text[from:], ','); comma >= 0 {
				from += comma
				to = from + 1 + max(bytes.IndexAny(text[from+1:], ",)]>}"), 0)
				replacement = bytes.Repeat(text[from:to], choose(r, 0, 0, 2, 70))
			}
		case 14:
			lines := slices.Collect(bytes.Lines(choose(r, text, donor)))
			from, to = bytes.LastIndexByte(text[:from], '\n')+1, to+bytes.IndexByte(text[to:], '\n')+1
			replacement = slices.Concat(choose(r, nil, text[from:to]), choose(r, append(lines, nil)...))
		default:
			text = Bytes(r, text)
			continue
		}
		text = slices.Concat(text[:from], replacement, text[to:])
	}
	return text
}

const window = 2000

// similarToken returns a token of the donor, if possible one that starts as old does.
func similarToken(r *rand.Rand, old, donor []byte) []byte {
	donor = donor[r.IntN(len(donor)/2+1):]
	all := append(tokens.FindAll(donor[:min(len(donor), window)], -1), nil)
	for range 30 {
		if token := choose(r, all...); bytes.HasPrefix(token, old[:min(len(old), 1)]) && !bytes.Equal(token, old) {
			return token
		}
	}
	return choose(r, all...)
}

// Member is a file in a zip archive.
type Member struct {
	Name    string
	Content []byte
}

// Unzip returns the members of an archive, or nil if it is not a sound one.
func Unzip(data []byte) (members []Member) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil
	}
	for _, f := range archive.File {
		reader, err := f.Open()
		if err != nil {
			return nil
		}
		content, err := io.ReadAll(reader)
		if err != nil {
			return nil
		}
		members = append(members, Member{f.Name, content})
	}
	return members
}

// Zip returns an archive of the members, with the right checksums.
func Zip(members []Member) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, m := range members {
		if w, err := archive.CreateHeader(&zip.FileHeader{Name: m.Name}); err == nil {
			_, _ = w.Write(m.Content) // a buffer takes everything
		}
	}
	_ = archive.Close()
	return data.Bytes()
}

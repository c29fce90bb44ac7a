package textfile

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// sheet is the table in a CSV file, without the titles and the empty rows and columns around it.
type sheet struct {
	delimiter rune
	header    []string // or nil
	rows      []row
	columns   []int // those that hold data
}

type row struct {
	line  int
	cells []string
}

func (r row) cell(column int) string {
	if column < len(r.cells) {
		return r.cells[column]
	}
	return ""
}

// label returns the first cell that is not empty, if that starts with a letter.
func (r row) label() string {
	if first := cmp.Or(r.cells...); strings.IndexFunc(first[:min(len(first), utf8.UTFMax)], unicode.IsLetter) == 0 {
		return first
	}
	return ""
}

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// namedDelimiter is the first line by which Excel lets a file say what separates its cells.
	namedDelimiter = regexp.MustCompile(`^"?sep=(.)"?\n`)
	// missingValue matches what spreadsheets, R and databases put where a number is lacking.
	missingValue = regexp.MustCompile(`(?i)^(#\S*[!?]|#?n/?a|null|none|err:\d+)$`)
)

func readSheet(text string) (*sheet, error) {
	text = strings.TrimSuffix(lineEnds.Replace(text), "\x1a") // the end-of-file mark of old Windows programs
	s := new(sheet)
	if named := namedDelimiter.FindStringSubmatch(text); named != nil {
		s.delimiter = []rune(named[1])[0]
		text = text[len(named[0])-1:]
	} else {
		s.delimiter = delimiterOf(text)
	}
	if err := s.readRows(text); err != nil {
		return nil, err
	}
	first := slices.IndexFunc(s.rows, func(r row) bool { return !isHeading(r) })
	if first < 0 {
		return nil, errors.New("expected rows of numbers, found none")
	}
	if first > 0 {
		s.header = s.rows[first-1].cells
	}
	s.rows = s.rows[first:]
	if cells := s.rows[0].cells; s.header == nil && cells[0] == "" && countsUp(cells[1:]) && len(s.rows) > 1 {
		s.header = cells // as pandas saves a frame whose columns have no names
		s.rows = s.rows[1:]
	}
	s.findColumns()
	return s, nil
}

// delimiterOf looks at the lines without words, if there are any, since a title may hold any punctuation.
func delimiterOf(text string) rune {
	const enough = 100
	var numeric, other []string
	for line := range strings.Lines(text) {
		switch {
		case !strings.ContainsAny(line, "0123456789"):
		case hasWord(line):
			other = append(other, line)
		default:
			numeric = append(numeric, strings.TrimSpace(line))
		}
		if len(numeric) == enough {
			break
		}
	}
	lines := numeric
	if lines == nil {
		lines = other
	}
	if lines == nil {
		lines = []string{text} // booleans, perhaps
	}
	lines = lines[:min(len(lines), enough)]
	linesWith := func(delimiter rune) (count int) {
		for _, line := range lines {
			if strings.ContainsRune(quotedText.ReplaceAllString(line, ""), delimiter) {
				count++
			}
		}
		return count
	}
	// The comma is last, as cells that another delimiter separates may hold commas.
	for _, delimiter := range "\t;|," {
		if count := linesWith(delimiter); 2*count > len(lines) || count > 0 && count >= linesWith(',') {
			return delimiter
		}
	}
	if numeric != nil && linesWith(' ') > 0 {
		return ' ' // as numpy.savetxt writes
	}
	return ','
}

var quotedText = regexp.MustCompile(`"[^"]*"`)

// hasWord looks for two letters together, which the exponent of a number is not.
func hasWord(line string) bool {
	afterLetter := false
	for _, r := range line {
		if unicode.IsLetter(r) && afterLetter {
			return true
		}
		afterLetter = unicode.IsLetter(r)
	}
	return false
}

// readRows keeps the rows that are not blank, each without the empty cells at its end.
func (s *sheet) readRows(text string) error {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = s.delimiter
	reader.FieldsPerRecord = -1
	reader.LazyQuotes = true
	reader.TrimLeadingSpace = s.delimiter != '\t'
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("not CSV: %w", err)
		}
		used := 0
		for i, cell := range cells {
			if cells[i] = strings.TrimSpace(cell); cells[i] != "" {
				used = i + 1
			}
		}
		if line, _ := reader.FieldPos(0); used > 0 {
			s.rows = append(s.rows, row{line, cells[:used]})
		}
	}
}

// isHeading reports whether a row is a title or a header: it has a word, and no number.
func isHeading(r row) bool {
	isWord := func(cell string) bool {
		start := strings.TrimLeft(cell, `#_('"`+" ")
		return strings.IndexFunc(start, unicode.IsLetter) == 0 && !missingValue.MatchString(cell)
	}
	return slices.ContainsFunc(r.cells, isWord) && !slices.ContainsFunc(r.cells, isValue)
}

// countsUp reports whether the cells are 0, 1, 2, ...
func countsUp(cells []string) bool {
	for i, cell := range cells {
		if cell != strconv.Itoa(i) {
			return false
		}
	}
	return len(cells) > 0
}

// findColumns leaves out empty columns at the left, and the row labels that pandas and R put under an empty heading.
func (s *sheet) findColumns() {
	heading := row{cells: s.header}
	width := len(s.header)
	if len(s.header) > 0 && strings.HasPrefix(s.header[0], "#") {
		width = 0 // a comment, whose words say nothing of the columns
		s.header = nil
	}
	start := -1
	for _, r := range s.rows {
		width = max(width, len(r.cells))
		if first := slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" }); start < 0 || first < start {
			start = first
		}
	}
	if named := slices.IndexFunc(s.header, func(cell string) bool { return cell != "" }); named >= 0 {
		start = min(start, named)
	}
	label := heading.cell(start)
	if len(s.header) > start+1 && (label == "" || label == "Unnamed: 0") {
		start++
	}
	for column := start; column < width; column++ {
		s.columns = append(s.columns, column)
	}
}

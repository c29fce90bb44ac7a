package textfile

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A spreadsheet writes numbers as its owner's country does: 1,234.5 or 1.234,5 or 1 234,5.
var (
	withPoint = regexp.MustCompile(`^[-+]?([1-9]\d{0,2}([,'’ \x{a0}\x{202f}]\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?$`)
	withComma = regexp.MustCompile(`^[-+]?([1-9]\d{0,2}([.'’ \x{a0}\x{202f}]\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?$`)
)

// isValue reports whether a cell is a number or a boolean, in any country.
func isValue(cell string) bool {
	_, err := strconv.ParseComplex(cell, 128)
	isBool := strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false")
	isLocal := strings.ContainsAny(cell, "0123456789") && cell[0] != 'e' && cell[0] != 'E' &&
		(withPoint.MatchString(cell) || withComma.MatchString(cell))
	return isBool || isLocal || !errors.Is(err, strconv.ErrSyntax)
}

// decimalMark returns '.' or ',', as the first number that can be read only one way has it.
// If there is none such, and some can be read both ways, it does not guess.
func (s *sheet) decimalMark(columns []int) (byte, error) {
	var doubt error
	for _, r := range s.rows {
		for _, column := range columns {
			if column >= len(r.cells) {
				break
			}
			cell := withPlainMinus(r.cells[column])
			if !strings.ContainsAny(cell, ".,") {
				continue
			}
			point, comma := withPoint.MatchString(cell), withComma.MatchString(cell)
			// Only where semicolons separate cells is 1.234 likely to be over a thousand.
			isUsual := s.delimiter != ';' && !strings.Contains(cell, ",")
			switch {
			case point && !comma:
				return '.', nil
			case comma && !point:
				return ',', nil
			case point && !isUsual && doubt == nil:
				doubt = fmt.Errorf("line %d, column %d: %q may have a decimal mark or a thousands separator: "+
					"save the file with commas between cells, a decimal point, and no thousands separators", r.line, column+1, cell)
			}
		}
	}
	return '.', doubt
}

func withPlainMinus(cell string) string { return strings.Replace(cell, "\u2212", "-", 1) }

// plainNumber rewrites a number as programs write it. Any other text stays.
func plainNumber(cell string, mark byte) string {
	cell = withPlainMinus(cell)
	isPlain := func(r rune) bool { return '0' <= r && r <= '9' || strings.ContainsRune("+-eE", r) }
	pattern := withPoint
	if mark == ',' {
		pattern = withComma
	}
	if !strings.ContainsFunc(cell, func(r rune) bool { return !isPlain(r) && (r != '.' || mark != '.') }) || !pattern.MatchString(cell) {
		return cell
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == rune(mark):
			return '.'
		case isPlain(r):
			return r
		}
		return -1
	}, cell)
}

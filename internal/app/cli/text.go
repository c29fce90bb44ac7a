package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"
)

// Escape returns text from a file with whatever a terminal would not simply show spelled out.
func Escape(text string) string {
	var s strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if strconv.IsPrint(r) && (r != utf8.RuneError || size > 1) {
			s.WriteRune(r)
		} else {
			s.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return s.String()
}

// Table prints rows in aligned columns, with each cell escaped.
type Table struct{ w *tabwriter.Writer }

// NewTable returns a table that prints to w on Flush.
func NewTable(w io.Writer) Table { return Table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

// Row adds a row. One with fewer than two cells ends the columns above it.
func (t Table) Row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = Escape(fmt.Sprint(cell))
	}
	fmt.Fprintln(t.w, strings.TrimRight(strings.Join(texts, "\t"), "\t"))
}

// Flush prints the rows.
func (t Table) Flush() error { return t.w.Flush() }

// Count returns "1 result" or "2 results".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

const unitPrefixes = "KMGT"

// Bytes is an amount of memory. As a flag it takes 1000, 512MB or 2GiB.
type Bytes int64

func (b Bytes) String() string {
	if b < 1024 {
		return fmt.Sprintf("%d B", b)
	}
	amount, unit := float64(b)/1024, 0
	for ; amount >= 1024 && unit < len(unitPrefixes)-1; unit++ {
		amount /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", amount, unitPrefixes[unit])
}

// Set implements pflag.Value.
func (b *Bytes) Set(text string) error {
	number, base := strings.TrimSuffix(strings.ToUpper(text), "B"), 1000.0
	if binary, ok := strings.CutSuffix(number, "I"); ok {
		number, base = binary, 1024
	}
	power := 0
	if number != "" {
		power = strings.IndexByte(unitPrefixes, number[len(number)-1]) + 1
	}
	amount, err := strconv.ParseFloat(strings.TrimSpace(number[:len(number)-min(power, 1)]), 64)
	amount *= math.Pow(base, float64(power))
	if err != nil || !(1 <= amount && amount < math.MaxInt64) {
		return errors.New("expected a size such as 512MB or 2GiB")
	}
	*b = Bytes(amount)
	return nil
}

// Type implements pflag.Value.
func (Bytes) Type() string { return "size" }

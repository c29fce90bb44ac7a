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

	"github.com/amber/amber/internal/base/keypath"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

var (
	// indexed matches the heading of one of an array's several columns.
	indexed = regexp.MustCompile(`^(.+)\[(\d+)\]$`)
	// summaryLabel matches the label of a row that sums up the others.
	summaryLabel = regexp.MustCompile(`(?i)^((grand |sub-?)?total[es]?|totaal|sum|summe|gesamt|average|mean):?$`)
)

func decodeCSV(text string, ports []vm.Port) ([]Member, error) {
	s, err := readSheet(text)
	if err != nil {
		return nil, err
	}
	if members := s.byName(ports); members != nil {
		return members, nil
	}
	return []Member{s.member("", s.columns)}, nil
}

// byName returns a member for each name in the header, if one of them fits the port of that name, and otherwise nil.
// The columns x[0], x[1], ... are one member.
func (s *sheet) byName(ports []vm.Port) []Member {
	portOf := portFinder(ports)
	var names []string
	columns := map[string][]int{}
	positions := map[int]int{} // of columns within their members
	fits := false
	for _, column := range s.columns {
		name := row{cells: s.header}.cell(column)
		if name == "" {
			continue
		}
		port := portOf(name)
		if parts := indexed.FindStringSubmatch(name); parts != nil && port == nil {
			name, port = parts[1], portOf(parts[1])
			positions[column], _ = strconv.Atoi(parts[2])
			fits = fits || port != nil
		}
		if port != nil {
			name = port.Name
			width, isStatic := product(port.Shape[min(1, len(port.Shape)):])
			fits = fits || isStatic && width == 1
		}
		if columns[name] == nil {
			names = append(names, name)
		}
		columns[name] = append(columns[name], column)
	}
	if !fits {
		return nil
	}
	members := make([]Member, len(names))
	for i, name := range names {
		slices.SortStableFunc(columns[name], func(a, b int) int { return cmp.Compare(positions[a], positions[b]) })
		members[i] = s.member(name, columns[name])
	}
	return members
}

// portFinder returns a function that gives the port that a heading names, or nil. "Loan Amount" names loan_amount.
func portFinder(ports []vm.Port) func(heading string) *vm.Port {
	folded := func(name string) string { return strings.ReplaceAll(strings.ToLower(keypath.Key(name)), " ", "_") }
	exact, alike := map[string]*vm.Port{}, map[string]*vm.Port{}
	for i, port := range ports {
		exact[port.Name] = &ports[i]
		alike[folded(port.Name)] = &ports[i]
	}
	return func(heading string) *vm.Port { return cmp.Or(exact[heading], alike[folded(heading)]) }
}

func (s *sheet) member(name string, columns []int) Member {
	return Member{name, func(port vm.Port) (*tensor.Tensor, error) {
		rows, err := s.rowsFor(port, columns)
		if err != nil {
			return nil, err
		}
		t, err := s.parse(rows, columns, port.DType)
		if err != nil {
			return nil, err
		}
		shape, fits := tableShape(len(rows), len(columns), port.Shape)
		if !fits {
			return nil, fmt.Errorf("expected %s, found a table of %d by %d, with %q between cells", port, len(rows), len(columns), s.delimiter)
		}
		return reshaped(t, shape)
	}}
}

// rowsFor returns the rows, having checked that each is whole and that none is in doubt.
func (s *sheet) rowsFor(port vm.Port, columns []int) ([]row, error) {
	rows := s.rows
	for i, r := range rows {
		if empty := slices.IndexFunc(columns, func(column int) bool { return r.cell(column) == "" }); empty >= 0 {
			return nil, fmt.Errorf("line %d, column %d: expected a value, found none in %.40q, with %q between cells",
				r.line, columns[empty]+1, strings.Join(r.cells, string(s.delimiter)), s.delimiter)
		}
		if label := r.label(); summaryLabel.MatchString(label) {
			return nil, fmt.Errorf("line %d: the row %q seems to sum up the others: remove it", r.line, label)
		}
		if i > 0 && len(s.columns) == 1 && r.line > rows[i-1].line+1 {
			return nil, fmt.Errorf("line %d: expected a value, found none", rows[i-1].line+1)
		}
	}
	// pandas heads columns that have no names with their numbers.
	mayBeHeader := s.header == nil && len(rows) > 1 && len(columns) > 1 && countsUp(rows[0].cells)
	if !mayBeHeader || len(port.Shape) == 0 {
		return rows, nil
	}
	hasFraction := slices.ContainsFunc(rows[1].cells, func(cell string) bool { return strings.Contains(cell, ".") })
	switch {
	case port.Shape[0] == len(rows)-1:
		return rows[1:], nil
	case port.Shape[0] == vm.AnySize && hasFraction:
		return nil, fmt.Errorf("line %d may be values, or a header that numbers the columns: remove it, or write 0.0 for 0", rows[0].line)
	}
	return rows, nil
}

func (s *sheet) parse(rows []row, columns []int, dtype tensor.DType) (*tensor.Tensor, error) {
	mark, err := s.decimalMark(columns)
	if err != nil {
		return nil, err
	}
	t := tensor.New(dtype, len(rows), len(columns))
	for i, r := range rows {
		for j, column := range columns {
			cell := r.cells[column]
			number := plainNumber(cell, mark)
			if mark == ',' && number == cell && strings.Contains(cell, ".") {
				err = fmt.Errorf("expected a decimal comma, as other cells have, found %.40q", cell)
			} else {
				err = t.ParseElement(i*len(columns)+j, number)
			}
			if err != nil {
				return nil, fmt.Errorf("line %d, column %d: %w", r.line, column+1, err)
			}
		}
	}
	return t, nil
}

// tableShape returns the shape that a table has as the wanted one. Each row is an index of the
// first axis, with the rest in row-major order. Failing that, the table may be one vector or matrix.
func tableShape(rows, columns int, wanted []int) (shape []int, fits bool) {
	if len(wanted) > 0 && (wanted[0] == rows || wanted[0] == vm.AnySize) {
		shape = append([]int{rows}, wanted[1:]...)
		width, _ := product(shape[1:])
		if open := slices.Index(shape, vm.AnySize); open >= 0 && width > 0 {
			shape[open] = columns / width
		}
		if width, isStatic := product(shape[1:]); isStatic && width == columns {
			return shape, true
		}
	}
	isUnit := func(size int) bool { return size == 1 }
	return withUnitAxes(slices.DeleteFunc([]int{rows, columns}, isUnit), wanted)
}

// WriteCSV writes the tensors side by side under their names, with a row for each index of their first axis.
func WriteCSV(w io.Writer, members []tensor.Member) error {
	if len(members) == 0 {
		return errors.New("there is nothing to put in a .csv file")
	}
	header, widths, err := csvHeader(members)
	if err != nil {
		return err
	}
	out := csv.NewWriter(w)
	err = out.Write(header)
	for i := 0; i < rowCount(members[0].Tensor) && err == nil; i++ {
		cells := header[:0]
		for m, width := range widths {
			for j := range width {
				cells = append(cells, string(members[m].Tensor.AppendElement(nil, i*width+j)))
			}
		}
		err = out.Write(cells)
	}
	out.Flush()
	return out.Error()
}

func csvHeader(members []tensor.Member) (header []string, widths []int, err error) {
	const maxColumns = 1 << 24
	first := members[0]
	for _, m := range members {
		if err := checkWritable(m); err != nil {
			return nil, nil, err
		}
		if rowCount(m.Tensor) != rowCount(first.Tensor) {
			return nil, nil, fmt.Errorf("the columns of a .csv file have one length, but %q has %d rows and %q has %d: use .json or .npz",
				first.Name, rowCount(first.Tensor), m.Name, rowCount(m.Tensor))
		}
		name := m.Name
		if strings.IndexAny(name, "=+-@\t\r") == 0 {
			name = "'" + name // or a spreadsheet would run it as a formula
		}
		shape := m.Tensor.Shape()
		width, _ := product(shape[min(1, len(shape)):])
		if widths = append(widths, width); width > maxColumns {
			return nil, nil, fmt.Errorf("%q would take %d columns, and the limit is %d: use .npz", m.Name, width, maxColumns)
		}
		if len(shape) < 2 {
			header = append(header, name)
			continue
		}
		for j := range width {
			header = append(header, fmt.Sprintf("%s[%d]", name, j))
		}
	}
	return header, widths, nil
}

func rowCount(t *tensor.Tensor) int {
	if len(t.Shape()) == 0 {
		return 1
	}
	return t.Shape()[0]
}

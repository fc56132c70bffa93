package main

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// numberColumns must all be present. A name column is optional.
var numberColumns = []string{"mass", "x", "y", "z", "vx", "vy", "vz"}

type row struct {
	line  int
	cells []string
}

func (r row) cell(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return strings.TrimSpace(r.cells[column])
}

// A table is the rows under a header.
type table struct {
	delimiter rune
	header    []string // normalised
	rows      []row
}

// readSystem reads bodies from a CSV file as a spreadsheet or a person saves it.
func readSystem(path string) (system, error) {
	text, err := readText(path)
	if err != nil {
		return system{}, err
	}
	var bodies []body
	t, err := findTable(text)
	if err == nil {
		bodies, err = t.bodies()
	}
	if err != nil {
		return system{}, fmt.Errorf("%s: %w", path, err)
	}
	return system{bodies, 1, 0.001}, nil
}

// readText returns a file in UTF-8, UTF-16 or Windows-1252, with plain line ends.
func readText(path string) (string, error) {
	const maxSize = 64 << 20
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, utf.BOMOverride(transform.Nop)), maxSize+1))
	switch {
	case err != nil:
		return "", err
	case len(data) > maxSize:
		return "", fmt.Errorf("%s is over 64 MiB, which is more bodies than any device holds", path)
	case bytes.IndexByte(data, 0) >= 0:
		return "", fmt.Errorf("%s is not text: save it as CSV in UTF-8", path)
	case !utf8.Valid(data):
		data, err = charmap.Windows1252.NewDecoder().Bytes(data)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\x1a", "").Replace(string(data)), err
}

// findTable takes as the header the first line that names every column, under
// any of the usual delimiters.
func findTable(text string) (*table, error) {
	missing, nearest, offset := numberColumns, 0, 0
	for i, line := range strings.SplitAfter(text, "\n") {
		offset += len(line)
		for _, delimiter := range ",;\t|" {
			header := strings.Split(line, string(delimiter))
			if cells, err := newReader(line, delimiter).Read(); err == nil {
				header = cells
			}
			for column, cell := range header {
				header[column] = normalise(cell)
			}
			absent := slices.DeleteFunc(slices.Clone(numberColumns), func(name string) bool { return slices.Contains(header, name) })
			if len(absent) == 0 {
				t := &table{delimiter: delimiter, header: header}
				return t, t.readRows(text[offset:], i+1)
			}
			if len(absent) < len(missing) {
				missing, nearest = absent, i+1
			}
		}
	}
	const wanted = "name, mass, x, y, z, vx, vy, vz"
	if nearest == 0 {
		return nil, errors.New("there is no header: start with a line that names the columns " + wanted)
	}
	return nil, fmt.Errorf("line %d: the header lacks %s; the columns are %s", nearest, strings.Join(missing, ", "), wanted)
}

var decoration = regexp.MustCompile(`\(.*\)|\[.*\]|[^\pL\pN]`)

// normalise turns a heading such as " V_x (km/s)" into "vx".
func normalise(heading string) string {
	return strings.ToLower(decoration.ReplaceAllString(heading, ""))
}

func newReader(text string, delimiter rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	return reader
}

func (t *table) readRows(text string, headerLine int) error {
	for column, name := range t.header {
		if slices.Contains(numberColumns, name) && slices.Index(t.header, name) != column {
			return fmt.Errorf("line %d: two columns are called %s: rename or remove one", headerLine, name)
		}
	}
	reader := newReader(text, t.delimiter)
	reader.LazyQuotes = true
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line, _ := reader.FieldPos(0)
		r := row{headerLine + line, cells}
		repeatsHeader := slices.EqualFunc(cells, t.header, func(cell, name string) bool { return normalise(cell) == name })
		switch extra := cells[min(len(cells), len(t.header)):]; {
		case isBlank(cells) || repeatsHeader || strings.HasPrefix(r.cell(0), "#") && len(cells) < len(numberColumns):
		case !isBlank(extra):
			return fmt.Errorf("line %d has %d cells, but the header has %d: quote any cell that contains %q", r.line, len(cells), len(t.header), t.delimiter)
		default:
			t.rows = append(t.rows, r)
		}
	}
}

func isBlank(cells []string) bool { return strings.TrimSpace(strings.Join(cells, "")) == "" }

var totals = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum|summe|average|mean)\W*$`)

func (t *table) bodies() ([]body, error) {
	if len(t.rows) == 0 {
		return nil, errors.New("there are no bodies under the header")
	}
	var cells []string
	for _, r := range t.rows {
		for _, name := range numberColumns {
			cells = append(cells, r.cell(slices.Index(t.header, name)))
		}
	}
	format := detectNumberFormat(cells, t.delimiter)

	var bodies []body
	lineAt := map[vector]int{}
	for i, r := range t.rows {
		var values [7]float64
		for j, name := range numberColumns {
			column := slices.Index(t.header, name)
			value, err := format.parse(r.cell(column))
			if err == nil && name == "mass" && value < 0 {
				err = fmt.Errorf("%q is negative, which no mass is", r.cell(column))
			}
			if err != nil {
				return nil, fmt.Errorf("line %d, column %d (%s): %w", r.line, column+1, name, err)
			}
			values[j] = value
		}
		name := strings.Join(strings.FieldsFunc(r.cell(slices.Index(t.header, "name")), unicode.IsControl), " ")
		b := body{cmp.Or(name, fmt.Sprint(i+1)), values[0], vector(values[1:4]), vector(values[4:])}
		if totals.MatchString(name) {
			return nil, fmt.Errorf("line %d, %q, looks like a row of totals: remove it, or rename it if it is a body", r.line, name)
		}
		if other := lineAt[b.Position]; other != 0 {
			return nil, fmt.Errorf("lines %d and %d put two bodies in one place, where gravity is infinite: move or remove one", other, r.line)
		}
		bodies, lineAt[b.Position] = append(bodies, b), r.line
	}
	return bodies, nil
}

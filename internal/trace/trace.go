// Package trace writes timelines in the JSON format that Perfetto and Chrome open.
package trace

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
)

// A Writer streams events. Times are in nanoseconds, on any one clock.
type Writer struct {
	out       *bufio.Writer
	separator string
}

// NewWriter starts a timeline.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{out: bufio.NewWriter(out)}
	fmt.Fprint(w.out, `{"displayTimeUnit":"ns","traceEvents":[`)
	return w
}

func (w *Writer) event(phase string, process int, name string, at int64, rest string) {
	quoted, _ := json.Marshal(name) // a string always encodes
	fmt.Fprintf(w.out, "%s\n"+`{"ph":%q,"pid":%d,"name":%s,"ts":%.3f,%s}`, w.separator, phase, process, quoted, float64(at)/1e3, rest)
	w.separator = ","
}

// Slice adds something that took time on a track.
func (w *Writer) Slice(process, track int, name string, began, ended int64) {
	w.event("X", process, name, began, fmt.Sprintf(`"tid":%d,"dur":%.3f`, track, float64(ended-began)/1e3))
}

// Counter adds a value of a named counter.
func (w *Writer) Counter(process int, name string, at int64, value int) {
	w.event("C", process, name, at, fmt.Sprintf(`"args":{"count":%d}`, value))
}

// Close ends the timeline, and returns the first error in writing it.
func (w *Writer) Close() error {
	fmt.Fprintln(w.out, "\n]}")
	return w.out.Flush()
}

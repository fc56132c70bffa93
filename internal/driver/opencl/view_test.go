//go:build linux

package opencl

import (
	"testing"

	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/testenv"
)

func TestOnlyAWholeBufferIsPassedAsItself(t *testing.T) {
	if !testenv.PoCL.Only(t) {
		return
	}
	d, err := open(0)
	testenv.Must(t, err)
	align := d.info.ViewAlign
	m, err := d.Alloc(2 * align)
	testenv.Must(t, err)
	opened, err := d.NewQueue()
	testenv.Must(t, err)
	q := opened.(*queue)
	defer func() { _, _, _ = q.Close(), d.Free(m), d.Close() }()
	if !q.keepsViews {
		t.Errorf("%q is not known as PoCL", d.info.Driver)
	}

	for _, part := range [][2]int{{0, 2 * align}, {0, align}, {align, align}, {align + 3, 1}, {0, 0}} {
		arg := driver.Range(m, part[0], part[1])
		object, offset, err := q.view(&arg)
		testenv.Must(t, err)
		if whole := part[1] == m.Size; (object == m.Handle) != whole || int(offset) != part[0]%align {
			t.Errorf("%d bytes from %d on are at %d in the object %#x; the buffer is %#x", part[1], part[0], offset, object, m.Handle)
		}
	}
}

package mpi

import (
	"cmp"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/tidemark/tidemark/internal/dl"
	"github.com/tidemark/tidemark/internal/transport"
)

// MPI would wait for ever for a rank that has failed, has closed, or is making another
// call. So ranks tell each other of those things in notices. All have one tag, and
// so those from one rank arrive in order.

const noticeTag, dataTag = 1, 2

type noticeKind int32

const (
	sends noticeKind = iota // the data of an Exchange follows
	closed
	failed
)

type notice struct {
	kind noticeKind
	rank int32
	// origin is the rank that failed first.
	origin int32
	// calls counts the sender's calls that involve every rank.
	calls int64
	// amount is the bytes that follow, or when closing, how many Exchanges it has taken from the receiver.
	amount int64
	why    [480]byte
}

// peers is what a World knows of the other ranks.
type peers struct {
	calls int64 // its own that involve every rank, with any in hand
	of    []peer
	// waiting are the notices of data that it has yet to take, oldest first.
	waiting []notice
	// firstClosed is the notice of closing with the fewest calls, and allClosed counts them.
	firstClosed notice
	allClosed   int
	firstFailed notice
	awaits      bool // the Exchange in hand has yet to get its notice

	listening, announcing request
	heard, announced      notice
	farewells             [][]farewell
}

type peer struct {
	sent, taken int64 // Exchanges to it, and from it
	closed      bool
	took        int64 // of those sent, once it has closed
}

type farewell struct {
	notice
	request
}

func (w *World) listen() error {
	return w.start(&w.listening, w.mpi.receive, uintptr(unsafe.Pointer(&w.heard)), unsafe.Sizeof(w.heard), w.mpi.bytes, uintptr(w.mpi.anySource), noticeTag)
}

func (w *World) tell(r *request, n *notice, rank int) error {
	size := unsafe.Offsetof(n.why)
	if n.rank, n.calls = int32(w.Rank), w.calls; n.kind == failed {
		size = unsafe.Sizeof(*n)
	}
	return w.start(r, w.mpi.send, uintptr(unsafe.Pointer(n)), size, w.mpi.bytes, uintptr(rank), noticeTag)
}

// hear takes the notices that have come.
func (w *World) hear() error {
	for {
		if came, err := w.isOver(&w.listening); !came {
			return err
		}
		switch n := &w.heard; n.kind {
		case sends:
			w.waiting = append(w.waiting, *n)
		case closed:
			if w.allClosed++; w.allClosed == 1 || n.calls < w.firstClosed.calls {
				w.firstClosed = *n
			}
			w.of[n.rank].closed, w.of[n.rank].took = true, n.amount
		case failed:
			if w.firstFailed.kind != failed {
				w.firstFailed = *n
			}
		}
		if err := w.listen(); err != nil {
			return err
		}
	}
}

// failure returns the first that another rank has told of.
func (w *World) failure() error {
	if n := &w.firstFailed; n.kind == failed {
		return fmt.Errorf("rank %d has failed: %s", n.origin, dl.Text(n.why[:]))
	}
	return nil
}

const sameCalls = "make the same calls in the same order on all ranks"

// Trouble returns an error if c, the call in hand, can never end.
func (w *World) Trouble(c *transport.Call) error {
	if err := cmp.Or(w.hear(), w.failure()); err != nil {
		return err
	}
	if c.Kind == transport.Exchange {
		if c.To != transport.None && w.of[c.To].closed && w.of[c.To].took < w.of[c.To].sent {
			return fmt.Errorf("rank %d has closed without receiving this: give each Exchange its match", c.To)
		}
		if w.awaits && w.of[c.From].closed && w.noticeFrom(c.From) < 0 {
			return fmt.Errorf("rank %d has closed without sending this: give each Exchange its match", c.From)
		}
		return nil
	}
	if w.allClosed > 0 && w.firstClosed.calls < w.calls {
		return fmt.Errorf("rank %d has closed without making this call: %s", w.firstClosed.rank, sameCalls)
	}
	for _, n := range w.waiting {
		if n.calls < w.calls {
			return fmt.Errorf("rank %d is in an Exchange that sends to this rank: %s", n.rank, sameCalls)
		}
	}
	return nil
}

func (w *World) noticeFrom(rank int) int {
	return slices.IndexFunc(w.waiting, func(n notice) bool { return int(n.rank) == rank })
}

// Announce begins an Exchange. Its data may be sent at once.
func (w *World) Announce(c *transport.Call) error {
	if w.awaits = c.From != transport.None; c.To == transport.None {
		return nil
	}
	w.of[c.To].sent++
	w.announced.amount = c.Bytes
	return w.tell(&w.announcing, &w.announced, c.To)
}

// isAnnounced reports whether the data that an Exchange receives is known to have the right length.
func (w *World) isAnnounced(c *transport.Call) (bool, error) {
	if !w.awaits {
		return true, nil
	}
	err := w.hear()
	i := w.noticeFrom(c.From)
	if i < 0 || err != nil {
		return false, err
	}
	if bytes := w.waiting[i].amount; bytes != c.Receives {
		return false, fmt.Errorf("rank %d sends %d bytes, but this rank receives %d: make the lengths equal", c.From, bytes, c.Receives)
	}
	w.waiting, w.awaits = slices.Delete(w.waiting, i, i+1), false
	w.of[c.From].taken++
	return true, nil
}

// IsMatched reports whether the notices of an Exchange have gone and come.
func (w *World) IsMatched(c *transport.Call) (bool, error) {
	came, err := w.isAnnounced(c)
	gone, sendErr := w.isOver(&w.announcing)
	return came && gone, cmp.Or(err, sendErr)
}

// tellAll sends each other rank a last notice, and waits until those have left.
func (w *World) tellAll(n notice, stop func() error) error {
	farewells := make([]farewell, w.Size)
	w.farewells = append(w.farewells, farewells)
	for rank := range farewells {
		f := &farewells[rank]
		if f.notice, f.amount = n, w.of[rank].taken; rank != w.Rank {
			if err := w.tell(&f.request, &f.notice, rank); err != nil {
				return err
			}
		}
	}
	return transport.Await(stop, func() (over bool, err error) {
		for ; len(farewells) > 0; farewells = farewells[1:] {
			if over, err = w.isOver(&farewells[0].request); !over {
				return false, err
			}
		}
		return true, nil
	})
}

// Abort tells the other ranks why this one makes no more calls. Close must still follow.
func (w *World) Abort(why error) {
	n, deadline := notice{kind: failed, origin: int32(w.Rank)}, time.Now().Add(time.Second)
	if copy(n.why[:], why.Error()); w.firstFailed.kind == failed {
		n = w.firstFailed // or a rank might hear first that this one has closed
	}
	_ = w.tellAll(n, func() error { // notices that have not left yet do so in Close
		if time.Now().After(deadline) {
			return why
		}
		return nil
	})
}

// finalizePatience bounds MPI_Finalize after a failure, which may have left calls that never end.
const finalizePatience = 10 * time.Second

// Close waits for all ranks to close, finalises MPI, and returns another rank's failure. It does
// so after a failure too. MPICH's launcher would otherwise kill the other ranks as soon as one had
// exited, and take only that one's exit code.
func (w *World) Close(stop func() error, hasFailed bool) error {
	err := w.tellAll(notice{kind: closed}, stop)
	if err == nil {
		err = transport.Await(stop, func() (bool, error) { err := w.hear(); return w.allClosed == w.Size-1, err })
	}
	for _, r := range []*request{&w.listening, &w.receiving} {
		if err == nil && r.pending {
			err = w.mpi.call(w.mpi.cancel, uintptr(unsafe.Pointer(&r.handle)))
		}
	}
	if err == nil {
		err = transport.Await(stop, func() (bool, error) { return w.isOver(&w.listening) })
	}
	if err != nil {
		return cmp.Or(w.failure(), err)
	}
	var tooLate <-chan time.Time
	if close(w.finalize); hasFailed || w.failure() != nil {
		tooLate = time.After(finalizePatience)
	}
	select {
	case err = <-w.finalized:
	case <-tooLate:
	}
	return cmp.Or(w.failure(), err)
}

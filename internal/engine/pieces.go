package engine

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/tidemark/tidemark/internal/batch"
	"github.com/tidemark/tidemark/internal/driver"
	"github.com/tidemark/tidemark/internal/hazard"
	"github.com/tidemark/tidemark/internal/sched"
	"github.com/tidemark/tidemark/internal/timeline"
)

// A large copy through the host is a step on each device, which holds that device's buffer.
// The source's step downloads it piece by piece, while the other uploads the pieces. Each
// is small enough for the devices' page-locked staging.
const pieceSize, piecesAtOnce = batch.MaxStaging, 8

var sparePieces = sync.Pool{New: func() any { return new([pieceSize]byte) }}

// A piece is on its way down or up until its event has ended.
type piece struct {
	room  *[pieceSize]byte
	event timeline.Event
}

// A pipe takes pieces from the one step to the other.
type pipe struct {
	pieces chan piece    // has room for all of them
	taken  chan struct{} // has an entry for each that is not uploaded yet
	// read and written are the steps' events. They are set before admitted is closed.
	read, written timeline.Event
	admitted      chan struct{}
	uploading     atomic.Bool
}

// copyInPieces adds a copy from src, which can be read once ready has succeeded.
func (s *Stream) copyInPieces(dst, src View, ready timeline.Event) timeline.Event {
	p := &pipe{pieces: make(chan piece, (src.Size-1)/pieceSize+1), taken: make(chan struct{}, piecesAtOnce), admitted: make(chan struct{})}
	defer close(p.admitted)
	source := s.newCopySource(src)
	defer source.Close()
	source.After(ready)
	s.After(ready)
	s.enterWith(source.dev, 0) // each step waits for the other, so no command may come between them
	p.read = source.addCopyStepEntered(src.Arg(hazard.Read), func(r *batch.Record, _ uintptr) error {
		return p.download(source.newPiecesStream(), r.Op.Args[0])
	})
	p.written = s.addCopyStepEntered(dst.Arg(hazard.Write), func(r *batch.Record, _ uintptr) error {
		err := p.upload(s.newPiecesStream(), r.Op.Args[0])
		if s.line.Cancelled() && errors.Is(err, s.ctx.Err()) { // the other step had not begun, which is no fault
			s.line.Stop(s.line.Cancellation(r.Pos, r))
		}
		return err
	})
	return p.written
}

// addCopyStepEntered lets go of the mutex.
func (s *Stream) addCopyStepEntered(use Arg, step func(*batch.Record, uintptr) error) timeline.Event {
	s, closed := s.targetLocked()
	op, uses := &s.dev.builtIn.copyStep, []Arg{use}
	r, problem := s.recordLocked(op, nil, uses)
	r.Route, r.Call = batch.Step, step
	s.countAsClonedLocked(r)
	return s.commit(r, op, uses, cmp.Or(closed, problem))
}

func (s *Stream) newPiecesStream() *Stream {
	return s.dev.newStream(context.Background(), StreamConfig{Name: s.line.Name, Priority: s.priority}, sched.Pieces, 0)
}

// download stays a few pieces ahead of upload. It goes on alone if that may be behind a gate, or
// if its device is closing, since the program may wait for the source to be free.
func (p *pipe) download(s *Stream, all driver.Arg) error {
	<-p.admitted
	var last timeline.Event
	ended := p.written.Done() // early, if it never runs
	for at := 0; at < all.Size && !s.line.FailsAt(last.Pos); at += pieceSize {
		alone := s.dev.closeCalled
		if !p.uploading.Load() && unopenedGates.Load() > 0 {
			alone = p.admitted // which is closed
		}
		select {
		case p.taken <- struct{}{}:
		case <-alone:
		case <-ended:
			return last.Wait(context.Background())
		}
		room := sparePieces.Get().(*[pieceSize]byte)
		last = s.addPiece(&s.dev.builtIn.download, driver.Download, room, all, at)
		p.pieces <- piece{room, last}
	}
	return last.Wait(context.Background())
}

func (p *pipe) upload(s *Stream, all driver.Arg) (err error) {
	<-p.admitted
	p.uploading.Store(true)
	var uploading []piece
	finishOldest := func() {
		err = cmp.Or(err, uploading[0].event.Wait(context.Background()))
		sparePieces.Put(uploading[0].room)
		uploading = uploading[1:]
		select {
		case <-p.taken:
		default: // download went on alone
		}
	}
	for at := 0; at < all.Size && err == nil; at += pieceSize {
		var next piece
		if next, err = p.next(); err == nil {
			uploading = append(uploading, piece{next.room, s.addPiece(&s.dev.builtIn.upload, driver.Upload, next.room, all, at)})
		}
		if len(uploading) >= piecesAtOnce/2 {
			finishOldest()
		}
	}
	for len(uploading) > 0 {
		finishOldest()
	}
	return err
}

// next returns a piece once it has been downloaded.
func (p *pipe) next() (next piece, _ error) {
	select {
	case next = <-p.pieces:
	case <-p.read.Done():
		if err := p.read.Err(); err != nil {
			return next, err
		}
		next = <-p.pieces
	}
	return next, next.event.Wait(context.Background())
}

// addPiece adds to a hidden stream the copy of the piece of all that starts at a byte. It
// needs no order and no room, since a running step holds all.
func (s *Stream) addPiece(op *operation, kind driver.OpKind, room *[pieceSize]byte, all driver.Arg, at int) timeline.Event {
	d, size := s.dev, min(pieceSize, all.Size-at)
	all.Word, all.Size, all.Whole = all.Word+uint64(at), size, false
	d.mu.Lock()
	defer d.mu.Unlock()
	r := s.appendLocked(&op.action, 1)
	r.Op.Kind, r.Op.Args[0], r.Op.Host, r.Cost = kind, all, room[:size], op.costs.For(size)
	r.Traffic = d.trafficOf(transfer{kind: kind, host: r.Op.Host}, r.Op.Args, false)
	r.Op.MayBlock = r.Route == batch.Blocking
	s.log.HoldsMemory()
	s.commitLocked(r, nil)
	d.awaitedLocked()
	return timeline.Event{Line: &s.line, Pos: r.Pos}
}

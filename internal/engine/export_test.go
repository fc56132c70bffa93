package engine

// StartAt makes a new stream look as if pos commands had succeeded on it.
func (s *Stream) StartAt(pos uint64) { s.startAt(pos) }

// Position returns the event's place in its stream.
func (e Event) Position() uint64 { return e.pos }

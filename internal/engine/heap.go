package engine

// A streamHeap orders streams by when their next command was admitted. It is
// written out because container/heap would cost as much as the rest of dispatch.
type streamHeap struct{ entries []heapEntry }

type heapEntry struct {
	order  uint64
	stream *Stream
}

// put moves s, which has an unsent command, into h or to its new place there.
func (h *streamHeap) put(s *Stream) {
	if s.heap != h {
		s.leaveHeap()
		s.heap, s.heapIndex = h, len(h.entries)
		h.entries = append(h.entries, heapEntry{})
	}
	h.sift(s.heapIndex, heapEntry{s.at(s.dispatched + 1).order, s})
}

func (s *Stream) leaveHeap() {
	h := s.heap
	if h == nil {
		return
	}
	last := len(h.entries) - 1
	moved := h.entries[last]
	h.entries[last], h.entries, s.heap = heapEntry{}, h.entries[:last], nil
	if moved.stream != s {
		h.sift(s.heapIndex, moved)
	}
}

// sift stores e, starting from the hole at i.
func (h *streamHeap) sift(i int, e heapEntry) {
	entries := h.entries
	fill := func(from int) {
		entries[i] = entries[from]
		entries[i].stream.heapIndex, i = i, from
	}
	for i > 0 && entries[(i-1)/2].order > e.order {
		fill((i - 1) / 2)
	}
	for child := 2*i + 1; child < len(entries); child = 2*i + 1 {
		if child+1 < len(entries) && entries[child+1].order < entries[child].order {
			child++
		}
		if entries[child].order > e.order {
			break
		}
		fill(child)
	}
	entries[i], e.stream.heapIndex = e, i
}

package conformance

import "github.com/tidemark/tidemark"

// copySource holds the behaviours of closing a device that another is still to copy from.
var copySource = []func(*rig){
	aPendingCopyOutlivesItsSourcesDevice,
	bothDevicesOfAPendingCopyCloseInEitherOrder,
}

func aPendingCopyOutlivesItsSourcesDevice(r *rig) {
	for _, heldBy := range []string{"After", "AnEarlierCommand", "AReaderOfTheDestination"} {
		r.subtest(heldBy, func(r *rig) {
			const n = 1000
			from, to := r.open(), r.open()
			src, dst, s := from.buffer(n), to.buffer(n), to.stream()
			first := s
			if heldBy == "AReaderOfTheDestination" {
				first = to.stream()
			}
			gate, old := to.gated(first), make([]uint32, n)
			if heldBy != "After" {
				dst.Download(first, old)
			}
			from.ramp(from.stream(), src, 5)
			copied := dst.CopyFrom(s, src)

			r.must(r.returns("Close of the source's device", from.Close))
			to.stillPending(copied)
			gate.Open()
			r.must(r.result("the copy", copied))
			to.holds(dst, sequence(n, 5)...)
			wantSlice(r, "what was read before the copy", old, make([]uint32, n))
		})
	}
}

func bothDevicesOfAPendingCopyCloseInEitherOrder(r *rig) {
	for _, sourceFirst := range []bool{false, true} {
		from, to := r.open(), r.open()
		s := to.stream()
		to.gated(s)
		copied := to.buffer(1).CopyFrom(s, from.buffer(1))
		if sourceFirst {
			r.must(r.returns("Close of the source's device", from.Close))
		}
		r.wantErr(r.returns("Close of the destination's device", to.Close), tidemark.ErrClosed)
		r.must(r.returns("Close of the source's device", from.Close))
		r.fails(copied, tidemark.ErrClosed)
	}
}

package ops

import (
	"cmp"
	"math"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/kernel"
)

// ArgMax sets out, which has one element, to the index of the greatest of x, which must
// not be empty. Of equal elements, such as 0 and -0, it takes the first. If there
// is a NaN it takes the first NaN, since [Max] gives NaN.
func ArgMax[T kernel.Atomic](s *tidemark.Stream, out *tidemark.Buffer[int], x *tidemark.Buffer[T]) tidemark.Event {
	if err := cmp.Or(checkResult(out), checkNotEmpty(x)); err != nil {
		return fail(s, "ArgMax", out, err)
	}
	all, err := newScratch[int](s, 0)
	if err != nil {
		return fail(s, "ArgMax", out, err)
	}
	defer release(all)
	return argMaxAmong(s, out, x, all)
}

// argMaxAmong narrows the candidates down to one. No candidates stand for all of x.
func argMaxAmong[T kernel.Atomic](s *tidemark.Stream, out *tidemark.Buffer[int], x *tidemark.Buffer[T], candidates *tidemark.Buffer[int]) tidemark.Event {
	tiles := tilesIn(cmp.Or(candidates.Len(), x.Len()), reduceTile)
	if tiles == 1 {
		return launchArgMaxTiles(s, groups(1), out, x, candidates)
	}
	winners, err := newScratch[int](s, tiles)
	if err != nil {
		return fail(s, "ArgMax", out, err)
	}
	defer release(winners)
	launchArgMaxTiles(s, groups(tiles), winners, x, candidates)
	return argMaxAmong(s, out, x, winners)
}

//tidemark:kernel group=256 out=winners unchecked
func argMaxTiles[T kernel.Atomic](it kernel.Item, winners []int, x []T, candidates []int) {
	var best leader[T]
	if me := it.Local[0]; len(candidates) == 0 {
		tile, first := tileOf(it, x), it.Group[0]*reduceTile
		best = leader[T]{tile[0], first}
		for i := me; i < len(tile); i += groupSize {
			best.meet(tile[i], first+i)
		}
	} else {
		tile := tileOf(it, candidates)
		best = leader[T]{x[tile[0]], tile[0]}
		for i := me; i < len(tile); i += groupSize {
			best.meet(x[tile[i]], tile[i])
		}
	}
	if beats(kernel.GroupMax(it, best.value), best.value) {
		best.index = math.MaxInt
	}
	if first := kernel.GroupMin(it, int64(best.index)); it.Local[0] == 0 {
		winners[it.Group[0]] = int(first)
	}
}

// A leader is the best element so far. It meets others in the order of their indices.
type leader[T kernel.Atomic] struct {
	value T
	index int
}

func (l *leader[T]) meet(value T, index int) {
	if beats(value, l.value) {
		l.value, l.index = value, index
	}
}

func beats[T kernel.Atomic](a, b T) bool { return a > b || isNaN(a) && !isNaN(b) }

func isNaN[T kernel.Atomic](x T) bool { return x != x } //nolint:gocritic // only a NaN differs from itself

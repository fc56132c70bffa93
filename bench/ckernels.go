package main

import (
	tm "github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/bench/kernels"
)

// These give the kernels in peers/*.cu the launchers that their twins in Go have, so
// that each program has one host side.

func solverInC(dev rig) kernels.Solver {
	newProblem, firstResidual, laplacian, dot := dev.kernel("new_problem"), dev.kernel("first_residual"), dev.kernel("laplacian"), dev.kernel("dot")
	findAlpha, advance, findBeta, redirect := dev.kernel("find_alpha"), dev.kernel("advance"), dev.kernel("find_beta"), dev.kernel("redirect")
	return kernels.Solver{
		NewProblem: func(s *tm.Stream, g tm.Grid, x, r, p, parts *doubles, seed uint32) tm.Event {
			return s.Launch(newProblem, g, tm.Out(x), tm.Out(r), tm.Out(p), tm.Out(parts), integer(x.Len()), integer(int(seed)))
		},
		FirstResidual: func(s *tm.Stream, g tm.Grid, rr, parts *doubles) tm.Event {
			return s.Launch(firstResidual, g, tm.Out(rr), tm.In(parts), integer(parts.Len()))
		},
		Laplacian: func(s *tm.Stream, g tm.Grid, q, p *doubles, side uint32) tm.Event {
			return s.Launch(laplacian, g, tm.Out(q), tm.In(p), integer(int(side)))
		},
		Dot: func(s *tm.Stream, g tm.Grid, parts, p, q *doubles) tm.Event {
			return s.Launch(dot, g, tm.Out(parts), tm.In(p), tm.In(q), integer(p.Len()))
		},
		FindAlpha: func(s *tm.Stream, g tm.Grid, alpha, rr, parts *doubles) tm.Event {
			return s.Launch(findAlpha, g, tm.Out(alpha), tm.In(rr), tm.In(parts), integer(parts.Len()))
		},
		Advance: func(s *tm.Stream, g tm.Grid, x, r, parts, p, q, alpha *doubles) tm.Event {
			return s.Launch(advance, g, tm.InOut(x), tm.InOut(r), tm.Out(parts), tm.In(p), tm.In(q), tm.In(alpha), integer(x.Len()))
		},
		FindBeta: func(s *tm.Stream, g tm.Grid, beta, rr, parts *doubles) tm.Event {
			return s.Launch(findBeta, g, tm.Out(beta), tm.InOut(rr), tm.In(parts), integer(parts.Len()))
		},
		Redirect: func(s *tm.Stream, g tm.Grid, p, r, beta *doubles) tm.Event {
			return s.Launch(redirect, g, tm.InOut(p), tm.In(r), tm.In(beta), integer(p.Len()))
		},
	}
}

func decoderInC(dev rig) kernels.Decoder {
	embed, normalize, multiply, rotate := dev.kernel("embed"), dev.kernel("normalize"), dev.kernel("multiply"), dev.kernel("rotate")
	score, softmax, attend, add := dev.kernel("score"), dev.kernel("softmax"), dev.kernel("attend"), dev.kernel("add")
	swiglu, pick := dev.kernel("swiglu"), dev.kernel("pick")
	return kernels.Decoder{
		Embed: func(s *tm.Stream, g tm.Grid, x, embeddings *floats, token int) tm.Event {
			return s.Launch(embed, g, tm.Out(x), tm.In(embeddings), integer(token), integer(x.Len()))
		},
		Normalize: func(s *tm.Stream, g tm.Grid, out, x *floats) tm.Event {
			return s.Launch(normalize, g, tm.Out(out), tm.In(x), integer(x.Len()))
		},
		Multiply: func(s *tm.Stream, g tm.Grid, out, matrix, x *floats) tm.Event {
			return s.Launch(multiply, g, tm.Out(out), tm.In(matrix), tm.In(x), integer(out.Len()), integer(x.Len()))
		},
		Rotate: func(s *tm.Stream, g tm.Grid, query, key *floats, position int) tm.Event {
			return s.Launch(rotate, g, tm.InOut(query), tm.InOut(key), integer(position), integer(query.Len()))
		},
		Score: func(s *tm.Stream, g tm.Grid, scores, query, keys *floats, length int) tm.Event {
			return s.Launch(score, g, tm.Out(scores), tm.In(query), tm.In(keys), integer(length), integer(query.Len()))
		},
		Softmax: func(s *tm.Stream, g tm.Grid, scores *floats, length int) tm.Event {
			return s.Launch(softmax, g, tm.InOut(scores), integer(length))
		},
		Attend: func(s *tm.Stream, g tm.Grid, out, scores, values *floats, length int) tm.Event {
			return s.Launch(attend, g, tm.Out(out), tm.In(scores), tm.In(values), integer(length), integer(out.Len()))
		},
		Add: func(s *tm.Stream, g tm.Grid, x, y *floats) tm.Event {
			return s.Launch(add, g, tm.InOut(x), tm.In(y), integer(x.Len()))
		},
		Swiglu: func(s *tm.Stream, g tm.Grid, gate, up *floats) tm.Event {
			return s.Launch(swiglu, g, tm.InOut(gate), tm.In(up), integer(gate.Len()))
		},
		Pick: func(s *tm.Stream, g tm.Grid, token *tm.Buffer[int32], logits *floats) tm.Event {
			return s.Launch(pick, g, tm.Out(token), tm.In(logits), integer(logits.Len()))
		},
	}
}

func fdtdInC(dev rig) kernels.FDTD {
	updateH, updateE, addSource := dev.kernel("update_h"), dev.kernel("update_e"), dev.kernel("add_source")
	return kernels.FDTD{
		UpdateH: func(s *tm.Stream, g tm.Grid, hx, hy, ez *floats, side uint32) tm.Event {
			return s.Launch(updateH, g, tm.InOut(hx), tm.InOut(hy), tm.In(ez), integer(int(side)))
		},
		UpdateE: func(s *tm.Stream, g tm.Grid, ez, hx, hy *floats, side uint32) tm.Event {
			return s.Launch(updateE, g, tm.InOut(ez), tm.In(hx), tm.In(hy), integer(int(side)))
		},
		AddSource: func(s *tm.Stream, g tm.Grid, ez *floats, cell int, amount float32) tm.Event {
			return s.Launch(addSource, g, tm.InOut(ez), integer(cell), tm.Value(amount))
		},
	}
}

package kernels

import "github.com/tidemark/tidemark/kernel"

// Each kernel again, without its index checks.

//tidemark:kernel group=256 out=x,r,p,parts unchecked
func newProblemUnchecked(it kernel.Item, x, r, p, parts []float64, seed uint32) {
	newProblem(it, x, r, p, parts, seed)
}

//tidemark:kernel group=256 out=rr unchecked
func firstResidualUnchecked(it kernel.Item, rr, parts []float64) { firstResidual(it, rr, parts) }

//tidemark:kernel group=256 out=q unchecked
func laplacianUnchecked(it kernel.Item, q, p []float64, side uint32) { laplacian(it, q, p, side) }

//tidemark:kernel group=256 out=parts unchecked
func dotUnchecked(it kernel.Item, parts, p, q []float64) { dot(it, parts, p, q) }

//tidemark:kernel group=256 out=alpha unchecked
func findAlphaUnchecked(it kernel.Item, alpha, rr, parts []float64) { findAlpha(it, alpha, rr, parts) }

//tidemark:kernel group=256 out=parts unchecked
func advanceUnchecked(it kernel.Item, x, r, parts, p, q, alpha []float64) {
	advance(it, x, r, parts, p, q, alpha)
}

//tidemark:kernel group=256 out=beta unchecked
func findBetaUnchecked(it kernel.Item, beta, rr, parts []float64) { findBeta(it, beta, rr, parts) }

//tidemark:kernel group=256 unchecked
func redirectUnchecked(it kernel.Item, p, r, beta []float64) { redirect(it, p, r, beta) }

//tidemark:kernel group=256 out=x unchecked
func embedUnchecked(it kernel.Item, x, embeddings []float32, token int) {
	embed(it, x, embeddings, token)
}

//tidemark:kernel group=256 out=out unchecked
func normalizeUnchecked(it kernel.Item, out, x []float32) { normalize(it, out, x) }

//tidemark:kernel group=256 out=out unchecked
func multiplyUnchecked(it kernel.Item, out, matrix, x []float32) { multiply(it, out, matrix, x) }

//tidemark:kernel group=256 unchecked
func rotateUnchecked(it kernel.Item, query, key []float32, position int) {
	rotate(it, query, key, position)
}

//tidemark:kernel group=256 out=scores unchecked
func scoreUnchecked(it kernel.Item, scores, query, keys []float32, length int) {
	score(it, scores, query, keys, length)
}

//tidemark:kernel group=256 unchecked
func softmaxUnchecked(it kernel.Item, scores []float32, length int) { softmax(it, scores, length) }

//tidemark:kernel group=256 out=out unchecked
func attendUnchecked(it kernel.Item, out, scores, values []float32, length int) {
	attend(it, out, scores, values, length)
}

//tidemark:kernel group=256 unchecked
func addUnchecked(it kernel.Item, x, y []float32) { add(it, x, y) }

//tidemark:kernel group=256 unchecked
func swigluUnchecked(it kernel.Item, gate, up []float32) { swiglu(it, gate, up) }

//tidemark:kernel group=256 out=token unchecked
func pickUnchecked(it kernel.Item, token []int32, logits []float32) { pick(it, token, logits) }

//tidemark:kernel group=256 unchecked
func updateHUnchecked(it kernel.Item, hx, hy, ez []float32, side uint32) {
	updateH(it, hx, hy, ez, side)
}

//tidemark:kernel group=256 unchecked
func updateEUnchecked(it kernel.Item, ez, hx, hy []float32, side uint32) {
	updateE(it, ez, hx, hy, side)
}

//tidemark:kernel group=256 unchecked
func addSourceUnchecked(it kernel.Item, ez []float32, cell int, amount float32) {
	addSource(it, ez, cell, amount)
}

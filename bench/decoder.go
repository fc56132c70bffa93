package main

import tm "github.com/tidemark/tidemark"

// The model has 15 million weights, and takes 100 kernels for a token.
const (
	modelDim, modelHidden   = 288, 768
	modelHeads, modelLayers = 6, 6
	vocabulary              = 32_000
	decodedTokens           = 128 // in a sample
)

var decoderProgram = newProgram("decoder")

func decoderRace() race { return decoderProgram.race("decoder", "ns a token", decode, decodedTokens) }

// decode reads each token back, and makes the next input from it.
func decode(r rig) func() sample {
	d, token := newDecoder(r), 0
	return func() sample {
		var result digest
		cost := timed(decodedTokens, nil, func() {
			for position := range decodedTokens {
				best := d.predict(token, position)
				result.add(float32(best))
				token = (best + position) % vocabulary // random weights alone could repeat one token for ever
			}
		})
		addBuffer(&result, d.logits, d.s)
		return sample{cost, float64(result)}
	}
}

// A decoder is a transformer with random weights.
type decoder struct {
	s *tm.Stream

	embed, normalize, multiply, rotate, score, softmax, attend, add, swiglu, pick *tm.Kernel

	embeddings *floats
	layers     [modelLayers]layer

	x, normal, query, scores, attended, change, gate, up, logits *floats

	picked *tm.Buffer[int32]
	best   [1]int32
}

type layer struct {
	query, key, value, output, gate, up, down *floats // weights
	keys, values                              *floats // a row for each position
}

func newDecoder(r rig) *decoder {
	d := &decoder{
		s:     r.NewStream(ctx),
		embed: r.kernel("embed"), normalize: r.kernel("normalize"), multiply: r.kernel("multiply"), rotate: r.kernel("rotate"),
		score: r.kernel("score"), softmax: r.kernel("softmax"), attend: r.kernel("attend"), add: r.kernel("add"),
		swiglu: r.kernel("swiglu"), pick: r.kernel("pick"),
		x: r.floats(modelDim), normal: r.floats(modelDim), query: r.floats(modelDim), attended: r.floats(modelDim), change: r.floats(modelDim),
		scores: r.floats(modelHeads * decodedTokens), gate: r.floats(modelHidden), up: r.floats(modelHidden), logits: r.floats(vocabulary),
		picked: must(tm.NewBuffer[int32](r.Device, 1)),
	}
	seed := 0
	weights := func(rows int) *floats {
		seed++
		return r.randomFloats(d.s, rows*modelDim, seed)
	}
	d.embeddings = weights(vocabulary)
	for i := range d.layers {
		d.layers[i] = layer{
			query: weights(modelDim), key: weights(modelDim), value: weights(modelDim), output: weights(modelDim),
			gate: weights(modelHidden), up: weights(modelHidden), down: weights(modelHidden),
			keys: r.floats(decodedTokens * modelDim), values: r.floats(decodedTokens * modelDim),
		}
	}
	return d
}

// predict returns the likeliest token to follow.
func (d *decoder) predict(token, position int) int {
	d.s.Launch(d.embed, inBlocks(modelDim), tm.Out(d.x), tm.In(d.embeddings), integer(token), integer(modelDim))
	for _, l := range d.layers {
		d.attention(l, position)
		d.feedForward(l)
	}
	d.normalizeX()
	d.product(d.logits, d.embeddings, d.normal)
	d.s.Launch(d.pick, inBlocks(threads), tm.Out(d.picked), tm.In(d.logits), integer(vocabulary))
	check(d.picked.Download(d.s, d.best[:]).Wait(ctx))
	return int(d.best[0])
}

func (d *decoder) attention(l layer, position int) {
	length := position + 1
	row, end := position*modelDim, length*modelDim
	key, value := l.keys.Slice(row, end), l.values.Slice(row, end)
	eachScore := inBlocks(length * warp)
	eachScore.Y = modelHeads

	d.normalizeX()
	d.product(d.query, l.query, d.normal)
	d.product(key, l.key, d.normal)
	d.product(value, l.value, d.normal)
	d.s.Launch(d.rotate, inBlocks(modelDim/2), tm.InOut(d.query), tm.InOut(key), integer(position), integer(modelDim))
	d.s.Launch(d.score, eachScore, tm.Out(d.scores), tm.In(d.query), tm.In(l.keys.Slice(0, end)), integer(length), integer(modelDim))
	d.s.Launch(d.softmax, inBlocks(modelHeads*threads), tm.InOut(d.scores), integer(length))
	d.s.Launch(d.attend, inBlocks(modelDim*warp), tm.Out(d.attended), tm.In(d.scores), tm.In(l.values.Slice(0, end)), integer(length), integer(modelDim))
	d.product(d.change, l.output, d.attended)
	d.addChange()
}

func (d *decoder) feedForward(l layer) {
	d.normalizeX()
	d.product(d.gate, l.gate, d.normal)
	d.product(d.up, l.up, d.normal)
	d.s.Launch(d.swiglu, inBlocks(modelHidden), tm.InOut(d.gate), tm.In(d.up), integer(modelHidden))
	d.product(d.change, l.down, d.gate)
	d.addChange()
}

func (d *decoder) normalizeX() {
	d.s.Launch(d.normalize, inBlocks(threads), tm.Out(d.normal), tm.In(d.x), integer(modelDim))
}

func (d *decoder) product(out, matrix, in *floats) {
	d.s.Launch(d.multiply, inBlocks(out.Len()*warp), tm.Out(out), tm.In(matrix), tm.In(in), integer(out.Len()), integer(in.Len()))
}

func (d *decoder) addChange() {
	d.s.Launch(d.add, inBlocks(modelDim), tm.InOut(d.x), tm.In(d.change), integer(modelDim))
}

package onnx

import (
	"cmp"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// An attention is what the attention operators have in common, on [batch, heads, positions, features].
// The keys and values may have fewer heads than the queries.
type attention struct {
	*call
	query, key, value array
	// visible and bias broadcast to the scores [batch, heads, queries, keys]. Either may be absent.
	visible, bias array
	// sink, if present, is a score for each head that takes its share of the weights but has no value.
	sink array
}

// heads splits [batch, positions, heads * features] into count heads.
func (im *importer) heads(x array, count int) array {
	im.Need(x.Rank() == 3, "expected [batch, positions, features], found %s", x.Type)
	d := im.dims(x)
	return im.reshape(x, d[0], d[1], im.number(count), d[2].Div(count)).Swap(1, 2)
}

// mergeHeads is the inverse of heads.
func mergeHeads(x array) array { return x.Swap(1, 2).Flatten(2, 3) }

// afterPast puts a cache, if there is one, before the new positions.
func afterPast(past, x array) array {
	if !past.Present() {
		return x
	}
	return lower.Concat(2, past, x)
}

// see hides the keys where the mask does not hold.
func (a *attention) see(mask array) {
	if a.visible.Present() {
		mask = a.binary(a.visible, array.And, mask)
	}
	a.visible = mask
}

// addBias adds to the scores. The bias may be absent.
func (a *attention) addBias(bias array) {
	switch {
	case !bias.Present():
	case a.bias.Present():
		a.bias = a.binary(a.bias, array.Add, bias.To(a.bias.DType))
	default:
		a.bias = bias.Wide()
	}
}

// keyPositions returns 0, 1, ... for the keys, as the last axis of the scores.
func (a *attention) keyPositions() array { return a.iota(tensor.I64, a.dim(a.key, 2)) }

// perSample makes a scalar, or a vector over the batch, broadcast to the scores.
func perSample(x array) array {
	if x.Rank() == 0 {
		return x.To(tensor.I64)
	}
	return x.To(tensor.I64).Flat().Unsqueeze(1, 2, 3)
}

// limit lets each query see so many keys before and after its own position, or all if that is negative.
// The first query stands at offset among the keys.
func (a *attention) limit(offset array, before, after int) {
	if before < 0 && after < 0 {
		return
	}
	own := a.binary(a.iota(tensor.I64, a.dim(a.query, 2)).Unsqueeze(1), array.Add, perSample(offset))
	distance := a.binary(a.keyPositions(), array.Sub, own)
	if before >= 0 {
		a.see(distance.Ge(-before))
	}
	if after >= 0 {
		a.see(distance.Le(after))
	}
}

func (a *attention) scale() array {
	wide := a.query.Wide().Like(1)
	if given := a.float("scale", 0); given != 0 {
		return wide.Like(given)
	}
	features := a.dim(a.query, 3).To(wide.DType)
	return a.sym.Float(wide.DType, 1).Div(features.Sqrt()).Scalar()
}

func (a *attention) scoreDims() []term { return append(a.dims(a.query)[:3], a.dim(a.key, 2)) }

// mask returns visible and bias as one operand, which may be absent.
func (a *attention) mask() array {
	mask := cmp.Or(a.bias, a.visible)
	if a.bias.Present() && a.visible.Present() {
		p := a.broadcast(a.visible, a.bias)
		mask = p[0].Where(p[1], -inf)
	}
	return a.stretchDynamic(mask, a.scoreDims())
}

// The stages of the scores that an operator can also give.
const (
	rawScores = iota
	cappedScores
	maskedScores
	attentionWeights
)

// emit returns the result. It uses the shared layer unless the scores are to be changed or seen.
func (a *attention) emit() array {
	if a.float("softcap", 0) > 0 || a.sink.Present() {
		return a.weigh(a.stages()[attentionWeights])
	}
	grouped := a.dim(a.query, 1) != a.dim(a.key, 1)
	return lower.Attention{Query: a.query, Key: a.key, Value: a.value, Scale: a.scale(), Mask: a.mask(),
		Grouped: grouped}.Emit()
}

// forEachHead repeats a key or value head for the queries that share it.
func (a *attention) forEachHead(x array) array {
	return x.Wide().Repeat(1, a.dim(a.query, 1).Div(a.dim(x, 1)).Size())
}

func (a *attention) weigh(weights array) array {
	return weights.Matmul(a.forEachHead(a.value).To(weights.DType)).To(a.query.DType)
}

func (a *attention) stages() (scores [4]array) {
	x := a.query.Wide().Matmul(a.forEachHead(a.key).Swap(2, 3)).Mul(a.scale())
	scores[rawScores] = x
	if limit := a.float("softcap", 0); limit > 0 {
		x = x.Div(limit).Tanh().Mul(limit)
	}
	scores[cappedScores] = x
	if mask := a.mask(); mask.Present() && mask.DType == tensor.Bool {
		x = mask.Where(x, -inf)
	} else {
		x = a.plus(x, mask)
	}
	scores[maskedScores] = x
	if !a.sink.Present() {
		scores[attentionWeights] = x.MaskedSoftmax(3)
		return scores
	}
	sinks := a.expand(a.sink.To(x.DType).Flat().Unsqueeze(1, 2), append(a.dims(x)[:3], a.number(1)))
	scores[attentionWeights] = lower.Concat(3, x, sinks).Softmax(3).Slice(3, zero, x.Dim(3))
	return scores
}

// rotate turns pairs of the first features of x [batch, heads, positions, features] by angles [batch, positions, pairs].
func (im *importer) rotate(x, cos, sin array, interleaved bool) array {
	im.Need(cos.Rank() == 3 && sin.Rank() == 3,
		"expected cosines and sines for each position, found %s and %s", cos.Type, sin.Type)
	pairs := im.dim(cos, 2)
	width := pairs.Mul(2).Size()
	// The two features of a pair are neighbours, or lie half the width apart.
	turned, axis := x.Wide().Slice(3, zero, width), either(interleaved, 4, 3)
	turned = turned.Unflatten(3, slices.Insert([]ir.Size{pairs.Size()}, axis-3, ir.Static(2))...)
	first, second := turned.At(axis, 0), turned.At(axis, 1)
	fit := func(angles array) array { return im.expand(angles.To(turned.DType).Unsqueeze(1), im.dims(first)) }
	cos, sin = fit(cos), fit(sin)
	turned = lower.Stack(axis, first.Mul(cos).Sub(second.Mul(sin)), first.Mul(sin).Add(second.Mul(cos)))
	turned = turned.Flatten(3, 4).To(x.DType)
	if pairs.Mul(2) == im.dim(x, 3) {
		return turned
	}
	return lower.Concat(3, turned, x.Slice(3, width, x.Dim(3)))
}

// angles reads rows of the tables of cosines and sines.
func angles(cos, sin, positions array) (array, array) {
	positions = positions.Checked(cos.Dim(0))
	return cos.Take(0, positions), sin.Take(0, positions)
}

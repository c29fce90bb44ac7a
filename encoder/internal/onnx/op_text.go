package onnx

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var textOps = table{"TfIdfVectorizer": countNgrams}

// countNgrams compares each run of tokens with each n-gram of the pool.
func countNgrams(c *call) any {
	c.Need(!c.has("pool_strings"), noStrings)
	x := c.ranked(0, 1, 2).To(tensor.I64).AtLeast(2)
	pool := c.int64s("pool_int64s")
	starts := append(c.ints("ngram_counts"), len(c.int64s("pool_int64s")))
	places := c.ints("ngram_indexes")
	c.Need(len(places) > 0 && slices.Min(places) >= 0, "expected ngram_indexes that are not negative")
	c.Need(starts[0] >= 0 && slices.IsSorted(starts), "expected ngram_counts to ascend within the pool")
	shortest, longest, skips := c.count("min_gram_length"), c.count("max_gram_length"), c.int("max_skip_count", 0)
	const limit = 64
	c.Need(longest <= limit && 0 <= skips && skips <= limit, "expected n-grams and skips of at most %d tokens", limit)

	var counts []array
	for i := range len(starts) - 1 {
		n := i + 1
		grams := lower.Vector(c.Builder, tensor.I64,
			pool[starts[i]:starts[n]]).Reshape(ir.Statics((starts[n]-starts[i])/n, n)...)
		total := c.full(lower.Scalar(c.Builder, tensor.F32, 0), c.dim(x, 0), c.dim(grams, 0))
		for gap := 1; shortest <= n && n <= longest && gap <= either(n == 1, 1, skips+1); gap++ {
			first := c.iota(tensor.I64, c.dim(x, 1).Sub((n-1)*gap).Max(0)).Unsqueeze(1)
			runs := x.Take(1, first.Add(c.iota(tensor.I64, c.number(n)).Mul(gap)))
			total = total.Add(runs.Unsqueeze(2).Eq(grams).Reduce(ir.OpAnd, 3).To(tensor.F32).Sum(1))
		}
		counts = append(counts, total)
	}
	c.Need(len(counts) > 0, "the attribute ngram_counts is missing")
	y := c.full(counts[0].Like(0), c.dim(x, 0), c.number(slices.Max(places)+1))
	y = y.Scatter(y.OnAxis(1, lower.Vector(c.Builder, tensor.I64, places)), lower.Concat(1, counts...), ir.OpAdd)
	mode := c.choice("mode", "TF", "IDF", "TFIDF")
	if mode == "IDF" {
		y = y.Min(1)
	}
	if weights := c.floats("weights"); mode != "TF" && len(weights) > 0 {
		y = y.Mul(lower.Vector(c.Builder, tensor.F32, weights))
	}
	if c.in(0).Rank() == 1 {
		return y.Squeeze(0)
	}
	return y
}

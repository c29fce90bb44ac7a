package onnx

import (
	"cmp"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// ONNX-ML's linear models and support vector machines.
var linearOps = table{
	"LinearRegressor": func(c *call) any { return regression(c.linear(c.positive("targets", 1)), c.postTransform()) },
	"LinearClassifier": func(c *call) any {
		labels := c.classLabels("classlabels_ints")
		scores := c.linear(cmp.Or(len(c.floats("intercepts")), labels.Len()))
		if scores.Shape[1] > 1 {
			return []array{best(labels, scores), transformScores(scores, c.postTransform())}
		}
		return []array{labels.Take(0, scores.Squeeze(1).Gt(0).To(tensor.I64)), bothClasses(scores, c.postTransform(), true)}
	},
	"SVMRegressor": func(c *call) any {
		x, count := c.features(tensor.F32), c.int("n_supports", 0)
		if count > 0 {
			x = c.kernel(x, count)
		}
		y := x.Matmul(c.matrix("coefficients", 1).Swap(0, 1)).Add(ir.At(c.floats("rho"), 0))
		if c.flag("one_class") {
			return y.Gt(0).Where(y.Like(1), -1)
		}
		return y
	},
	"SVMClassifier": classifyBySupport,
}

// matrix returns a list attribute as so many rows.
func (c *call) matrix(name string, rows int) array {
	return c.floatVector(name, tensor.F32).Reshape(ir.Statics(rows, len(c.floats(name))/rows)...)
}

func (c *call) linear(outputs int) array {
	y := c.features(tensor.F32).Matmul(c.matrix("coefficients", outputs).Swap(0, 1))
	if len(c.floats("intercepts")) == 0 {
		return y
	}
	return y.Add(c.floatVector("intercepts", tensor.F32))
}

// kernel returns the likeness of each row to each of count support vectors.
func (c *call) kernel(x array, count int) array {
	supports, parameters := c.matrix("support_vectors", count), c.floats("kernel_params")
	gamma, offset, degree := ir.At(parameters, 0), ir.At(parameters, 1), ir.At(parameters, 2)
	products := x.Matmul(supports.Swap(0, 1))
	switch c.choice("kernel_type", "LINEAR", "POLY", "RBF", "SIGMOID") {
	case "POLY":
		return products.Mul(gamma).Add(offset).Pow(degree)
	case "RBF":
		return squaredDistances(x, supports).Mul(-gamma).Exp()
	case "SIGMOID":
		return products.Mul(gamma).Add(offset).Tanh()
	}
	return products
}

// pairs lists the contests between two classes, in libsvm's order.
type pairs struct{ first, second []int }

func pairsOf(classes int) (p pairs) {
	for i := range classes {
		for j := i + 1; j < classes; j++ {
			p.first = append(p.first, i)
			p.second = append(p.second, j)
		}
	}
	return p
}

func classifyBySupport(c *call) any {
	x, labels, counts := c.features(tensor.F32), c.classLabels("classlabels_ints"), c.ints("vectors_per_class")
	classes := labels.Len()
	if !slices.ContainsFunc(counts, func(n int) bool { return n != 0 }) {
		scores := x.Matmul(c.matrix("coefficients", classes).Swap(0, 1)).Add(ir.At(c.floats("rho"), 0))
		return []array{best(labels, scores), transformScores(scores, c.postTransform())}
	}
	c.Need(classes > 1 && len(counts) == classes && slices.Min(counts) >= 0,
		"expected a count of vectors for each of %d classes", classes)
	c.Need(int64(len(c.floats("rho"))) == int64(classes)*int64(classes-1)/2,
		"expected rho to have an entry for each pair of %d classes", classes)
	p := pairsOf(classes)
	margins := c.margins(x, counts, p)
	first, second := lower.Vector(c.Builder, tensor.I64, p.first), lower.Vector(c.Builder, tensor.I64, p.second)
	winners := margins.Gt(0).Where(first, second)
	votes := c.full(winners.Like(0), c.dim(x, 0), c.number(classes))
	label := best(labels, votes.ScatterAlong(1, winners, winners.Filled(1), ir.OpAdd))
	switch transform := c.postTransform(); {
	case len(c.floats("prob_a")) > 0:
		const least = 1e-7
		logits := margins.Affine(c.floatVector("prob_a", tensor.F32), c.floatVector("prob_b", tensor.F32))
		wins := logits.Neg().Logistic().Clamp(least, 1-least)
		table := c.full(wins.Like(0), c.dim(x, 0), c.number(classes), c.number(classes))
		contest := func(winner, loser array) lower.Index {
			return lower.Index{Axes: []int{1, 2}, Positions: []array{winner, loser}, Place: 1}
		}
		table = table.Scatter(contest(first, second), wins, lower.Replace)
		table = table.Scatter(contest(second, first), wins.From(1), lower.Replace)
		return []array{label, transformScores(c.couple(table), transform)}
	case classes == 2:
		return []array{label, bothClasses(margins, transform, transform != "NONE")}
	default:
		return []array{label, transformScores(margins, transform)}
	}
}

// margins returns [rows, pairs]. The vectors of a class have a row of coefficients against each other class.
func (c *call) margins(x array, counts []int, p pairs) array {
	total, others := 0, len(counts)-1
	for _, n := range counts {
		total += n
	}
	c.Need(total > 0, "the counts of vectors overflow")
	lengths := each(counts, c.number)
	likeness, coefficients := c.split(c.kernel(x, total), 1, lengths), c.split(c.matrix("coefficients", others), 1, lengths)
	shares := lower.Concat(1, each(ir.Axes(len(counts)), func(i int) array {
		return likeness[i].Matmul(coefficients[i].Swap(0, 1))
	})...)
	forward := each(ir.Axes(len(p.first)), func(k int) int { return p.first[k]*others + p.second[k] - 1 })
	backward := each(ir.Axes(len(p.first)), func(k int) int { return p.second[k]*others + p.first[k] })
	columns := func(places []int) array { return shares.Take(1, lower.Vector(c.Builder, tensor.I64, places)) }
	return columns(forward).Add(columns(backward)).Add(c.floatVector("rho", tensor.F32))
}

// couple finds the probabilities that best explain those of winning each contest, [rows,
// winner, loser], by the second method of Wu, Lin and Weng. It stops each row where libsvm
// does, since that leaves an error far above rounding.
func (c *call) couple(wins array) array {
	const maxSweeps = 100
	classes := wins.Shape[1]
	diagonal := wins.Positions(1).Eq(wins.Positions(2))
	q := diagonal.Where(wins.Square().Sum(1).Along(wins, 0, 1), wins.Mul(wins.Swap(1, 2)).Neg())
	gradient := func(p array) array {
		qp := lower.Einsum("nij,nj->ni", q, p)
		return qp.Sub(qp.Mul(p).Sum(1).Across(qp, 1))
	}
	unsettled := func(p array) array { return gradient(p).Abs().Reduce(ir.OpMax, 1).Ge(0.005 / float64(classes)) }
	curvature := lower.Einsum("nii->ni", q)
	uniform := c.full(wins.Like(1/float64(classes)), c.dims(wins)[:2]...)
	return lower.While([]array{c.number(0).Scalar(), uniform},
		func(state []array) array { return state[0].Lt(maxSweeps).And(unsettled(state[1]).ReduceAll(ir.OpOr)) },
		func(state []array) []array {
			swept := c.repeat(ir.Static(classes), state[1:], func(class array, p []array) []array {
				step := gradient(p[0]).Div(curvature).Neg().Block(1, class, one)
				return []array{p[0].Positions(1).Eq(class).Where(p[0].Add(step), p[0]).Div(step.Add(1))}
			})[0]
			return []array{state[0].Add(1), unsettled(state[1]).Unsqueeze(1).Where(swept, state[1])}
		})[1]
}

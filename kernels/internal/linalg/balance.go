package linalg

// A balancing is a similarity that makes eigenvalues easier to find. Index i of the
// balanced matrix is order[i] of the original, which has been scaled by weights[order[i]].
type balancing struct {
	order   []int
	weights []float64
	// Outside this range the balanced matrix is already triangular.
	first, end int
}

// isolate permutes to the edges the rows and columns that give an eigenvalue away.
func (w *work[T]) isolate(a matrix[T]) balancing {
	b := balancing{w.ints(a.cols), w.reals(a.cols), 0, a.cols}
	for i := range b.order {
		b.order[i], b.weights[i] = i, 1
	}
	// alone reports whether a line, from start on and step apart, is zero but for its element i.
	alone := func(i, start, step int) bool {
		w.t.Poll()
		for k := b.first; k < b.end; k++ {
			if k != i && a.data[start+k*step] != 0 {
				return false
			}
		}
		return true
	}
	swap := func(i, j int) {
		a.swapCols(i, j)
		a.swapRows(i, j)
		b.order[i], b.order[j] = b.order[j], b.order[i]
	}
	for before := -1; before != b.end; {
		before = b.end
		for i := b.end - 1; i >= 0; i-- {
			if alone(i, i, a.stride) {
				b.end--
				swap(i, b.end)
			}
		}
	}
	for before := -1; before != b.first; {
		before = b.first
		for j := b.first; j < b.end; j++ {
			if alone(j, j*a.stride, 1) {
				swap(j, b.first)
				b.first++
			}
		}
	}
	return b
}

// balance isolates, and then makes rows about as long as their columns by powers of two.
func (w *work[T]) balance(a matrix[T]) balancing {
	b := w.isolate(a)
	row := w.take(b.end - b.first)
	for changed := true; changed; {
		changed = false
		for k := b.first; k < b.end; k++ {
			w.t.Poll()
			for j := range row {
				row[j] = *a.at(k, b.first+j)
			}
			down, across, factor := w.norm(a.col(k)[b.first:b.end]), w.norm(row), 1.0
			if down == 0 || across == 0 {
				continue
			}
			for down*factor < across/factor/2 {
				factor *= 2
			}
			for down*factor/2 >= across/factor {
				factor /= 2
			}
			if weight := b.weights[b.order[k]] * factor; down*factor+across/factor < 0.95*(down+across) && 0x1p-300 < weight && weight < 0x1p300 {
				b.weights[b.order[k]], changed = weight, true
				for j := range a.cols {
					*a.at(k, j) /= fromReal[T](factor)
					*a.at(j, k) *= fromReal[T](factor)
				}
			}
		}
	}
	return b
}

// unbalance takes right or left eigenvectors, or a basis, back to the original matrix.
func (w work[T]) unbalance(vectors matrix[T], b balancing, left bool) {
	balanced := w.take(vectors.rows)
	for j := range vectors.cols {
		v := vectors.col(j)
		copy(balanced, v)
		for i, home := range b.order {
			weight := b.weights[home]
			if left {
				weight = 1 / weight
			}
			v[home] = balanced[i] * fromReal[T](weight)
		}
	}
}

package tile

// A slab hands out the many small things that binding makes from a few allocations.
type slab[T any] []T

// put returns a pointer to a copy of x.
func (s *slab[T]) put(x T) *T {
	if len(*s) == cap(*s) {
		*s = make([]T, 0, max(cap(*s), 8))
	}
	*s = append(*s, x)
	return &(*s)[len(*s)-1]
}

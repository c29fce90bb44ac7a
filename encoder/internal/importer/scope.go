package importer

// Scope maps the values of one source graph or region, known by keys of type K,
// to what they were lowered to. The zero Scope is empty and sees no other.
type Scope[K comparable, V any] struct {
	outer  *Scope[K, V]
	values map[K]V
}

// Inner returns the scope of a nested region, which sees the values of s.
func (s *Scope[K, V]) Inner() *Scope[K, V] { return &Scope[K, V]{outer: s} }

// Define records a value. It hides any of the same key in an outer scope.
func (s *Scope[K, V]) Define(key K, value V) {
	if s.values == nil {
		s.values = map[K]V{}
	}
	s.values[key] = value
}

// Lookup returns the innermost value that has the key.
func (s *Scope[K, V]) Lookup(key K) (value V, found bool) {
	for ; s != nil && !found; s = s.outer {
		value, found = s.values[key]
	}
	return value, found
}

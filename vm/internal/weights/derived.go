package weights

import (
	"errors"
	"maps"
	"weak"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/vm/internal/fingerprint"
)

// derived names the constants that folding makes, so that the classes and functions that fold the same share it.
type derived struct {
	// byRecipe holds a blob for as long as some code does. The blob keeps its recipe, and so all that the key names.
	byRecipe map[string]weak.Pointer[ir.Blob]
	// sweepAt is the count at which the keys of dead blobs are next removed.
	sweepAt int
}

var errDerived = errors.New("a derived constant can be read only through the store")

// Derive returns the result of a recipe. If isEager, it is computed now and can be read. Otherwise it is
// computed whenever a plan comes to need it, and so costs nothing if only its packed form is kept.
func (s *Store) Derive(loader Loader, recipe *ir.Region, isEager bool) *ir.Blob {
	var key fingerprint.Key
	key.Regions(recipe)
	if known := s.share(string(key), nil); known != nil {
		return known
	}
	size := recipe.Results[0].ByteLen()
	blob := ir.StoredBlob(size, func([]byte) error { return errDerived })
	if isEager {
		data := raw.Alloc(size)
		loader.Compute(recipe, data)
		blob = ir.NewBlob(data)
	}
	blob.Recipe = recipe
	return s.share(string(key), blob)
}

// share returns the blob with that key. If there is none, the one given, which may be nil, becomes it.
func (s *Store) share(key string, blob *ir.Blob) *ir.Blob {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.byRecipe[key].Value(); known != nil || blob == nil {
		return known
	}
	if s.byRecipe == nil {
		s.byRecipe = map[string]weak.Pointer[ir.Blob]{}
	}
	if len(s.byRecipe) >= s.sweepAt {
		maps.DeleteFunc(s.byRecipe, func(_ string, p weak.Pointer[ir.Blob]) bool { return p.Value() == nil })
		s.sweepAt = 2*len(s.byRecipe) + 64
	}
	s.byRecipe[key] = weak.Make(blob)
	return blob
}

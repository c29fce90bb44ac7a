package engine

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/vm/budget"
	"github.com/amber/amber/vm/internal/plan"
	"github.com/amber/amber/vm/internal/prepare"
	"github.com/amber/amber/vm/internal/turn"
	"github.com/amber/amber/vm/internal/weights"
)

// The least recently used go first. Sizing is cheap, so instances need not be many.
const (
	maxClasses   = 16 // of one site
	maxInstances = 64 // of one class
)

// A site is a place in a function where a segment starts.
type site struct {
	function *prepare.Function
	region   *ir.Region
	start    int

	preparing turn.Turn
	classes   atomic.Pointer[[]*class]
}

// A class is a segment, prepared and planned for the sizes that pass its guards.
type class struct {
	*prepare.Segment
	site    *site
	donated []int
	// updates is what updatesInPlace gives for the segment.
	updates []int
	plan    *plan.Plan
	// footprint is what the budget has been charged for it.
	footprint int64

	// instances, by symbols, is under the cache's lock. It is nil unless the class is in the cache.
	instances map[string]*instance
	latest    atomic.Pointer[instance]

	// loaders counts the calls that are loading weights for it, under the cache's lock.
	loaders int
	// unfinished keeps the weights of a call that was cancelled while it loaded them. The next call
	// goes on from there, so that calls whose deadlines are all shorter than the loading still get through it.
	unfinished *weights.Lease
}

// An instance is a class's plan for one set of sizes, with its weights in memory.
type instance struct {
	*plan.Sized
	class   *class
	symbols []int64
	lease   *weights.Lease
	// references counts the calls that have pinned it, and the cache. At zero it is gone.
	references atomic.Int32
	used       atomic.Int64
}

// planCache holds a program's classes and instances. Calls find them without waiting for any that are being made.
type planCache struct {
	account *budget.Account
	sites   sync.Map // sitePlace -> *site

	mu      sync.Mutex
	classes map[*class]bool
	// clock advances when an instance is added, so that warm calls write little that is shared.
	clock atomic.Int64
}

type sitePlace struct {
	region *ir.Region
	start  int
}

func (p *planCache) site(function *prepare.Function, region *ir.Region, start int) *site {
	s, known := p.sites.Load(sitePlace{region, start})
	if !known {
		s, _ = p.sites.LoadOrStore(sitePlace{region, start}, &site{function: function, region: region, start: start, preparing: turn.New()})
	}
	return s.(*site)
}

func (s *site) all() []*class {
	if all := s.classes.Load(); all != nil {
		return *all
	}
	return nil
}

// pin returns the class's instance for those symbols, or nil. Release must follow.
func (p *planCache) pin(k *class, symbols []int64) *instance {
	i := k.latest.Load()
	if i == nil || !slices.Equal(i.symbols, symbols) {
		p.mu.Lock()
		if i = k.instances[string(raw.Bytes(symbols))]; i != nil {
			k.latest.Store(i)
		}
		p.mu.Unlock()
	}
	for i != nil {
		count := i.references.Load()
		if count == 0 {
			return nil
		}
		if i.references.CompareAndSwap(count, count+1) {
			if now := p.clock.Load(); i.used.Load() != now {
				i.used.Store(now)
			}
			break
		}
	}
	return i
}

func (p *planCache) release(i *instance) {
	if i.references.Add(-1) == 0 {
		i.lease.Release()
		p.account.Give(budget.Plans, int64(i.Footprint))
	}
}

func (p *planCache) addClass(k *class) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if all := k.site.all(); len(all) == maxClasses {
		p.removeClass(slices.MinFunc(all, byUse))
	}
	if p.classes == nil {
		p.classes = map[*class]bool{}
	}
	p.classes[k] = true
	k.instances = map[string]*instance{}
	all := append([]*class{k}, k.site.all()...)
	k.site.classes.Store(&all)
}

// beginLoading keeps a class in the cache for a call that has a lease on its weights. A call of endLoading must follow.
func (p *planCache) beginLoading(k *class) {
	p.mu.Lock()
	defer p.mu.Unlock()
	k.loaders++
	k.setUnfinished(nil)
}

// endLoading takes over the lease of a call that was cancelled, or nil.
func (p *planCache) endLoading(k *class, unfinished *weights.Lease) {
	p.mu.Lock()
	defer p.mu.Unlock()
	k.loaders--
	if p.classes[k] {
		k.setUnfinished(unfinished)
	} else {
		unfinished.Release()
	}
}

func (k *class) setUnfinished(lease *weights.Lease) {
	k.unfinished.Release()
	k.unfinished = lease
}

// addInstance keeps an instance that its maker has pinned, unless its class has left or another call was quicker.
func (p *planCache) addInstance(i *instance) {
	p.mu.Lock()
	defer p.mu.Unlock()
	k, key := i.class, string(raw.Bytes(i.symbols))
	if k.instances == nil || k.instances[key] != nil {
		return
	}
	if len(k.instances) == maxInstances {
		p.removeInstance(slices.MinFunc(slices.Collect(maps.Values(k.instances)), func(a, b *instance) int {
			return cmp.Compare(a.used.Load(), b.used.Load())
		}))
	}
	i.references.Add(1)
	i.used.Store(p.clock.Add(1))
	k.instances[key] = i
	k.latest.Store(i)
}

func (p *planCache) removeInstance(i *instance) {
	delete(i.class.instances, string(raw.Bytes(i.symbols)))
	i.class.latest.CompareAndSwap(i, nil)
	p.release(i)
}

func (p *planCache) removeClass(k *class) {
	for _, i := range k.instances {
		p.removeInstance(i)
	}
	k.instances = nil
	k.setUnfinished(nil)
	delete(p.classes, k)
	all := slices.DeleteFunc(slices.Clone(k.site.all()), func(other *class) bool { return other == k })
	k.site.classes.Store(&all)
	p.account.Give(budget.Plans, k.footprint)
}

func byUse(a, b *class) int { return cmp.Compare(a.lastUse(), b.lastUse()) }

func (k *class) lastUse() int64 {
	if i := k.latest.Load(); i != nil {
		return i.used.Load()
	}
	return 0
}

func (i *instance) isPinned() bool { return i.references.Load() > 1 }

// removeSpares removes the instances that no call is using and that are not the last to hold
// their class's weights. It reports whether there were any.
func (p *planCache) removeSpares() (removed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for k := range p.classes {
		for _, i := range k.instances {
			holdsWeights := k.loaders == 0 && (i == k.latest.Load() || len(k.instances) == 1)
			if !holdsWeights && !i.isPinned() {
				p.removeInstance(i)
				removed = true
			}
		}
	}
	return removed
}

// removeIdle removes the older half of the classes that no call is using, and reports whether there were any.
// They take weights with them, which are slow to bring back.
func (p *planCache) removeIdle() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	var idle []*class
	for k := range p.classes {
		isIdle := k.loaders == 0
		for _, i := range k.instances {
			isIdle = isIdle && !i.isPinned()
		}
		if isIdle {
			idle = append(idle, k)
		}
	}
	slices.SortStableFunc(idle, byUse)
	for _, k := range idle[:(len(idle)+1)/2] {
		p.removeClass(k)
	}
	return len(idle) > 0
}

func (p *planCache) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for k := range p.classes {
		p.removeClass(k)
	}
	p.sites.Clear()
}

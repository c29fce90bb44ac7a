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
	plan    *plan.Plan
	// footprint is what the budget has been charged for it.
	footprint int64

	// instances, by symbols, is under the cache's lock. It is nil unless the class is in the cache.
	instances map[string]*instance
	latest    atomic.Pointer[instance]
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

// shrink removes something that no call is using, and reports whether it could. Spare
// instances go first. A class's last one takes weights with it, which are slow to bring back.
func (p *planCache) shrink() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	removed := false
	var idle []*class
	for k := range p.classes {
		// A class without instances is being given its first.
		isIdle := len(k.instances) > 0
		for _, i := range k.instances {
			if i.references.Load() > 1 {
				isIdle = false
			} else if i != k.latest.Load() && len(k.instances) > 1 {
				p.removeInstance(i)
				removed = true
			}
		}
		if isIdle {
			idle = append(idle, k)
		}
	}
	if removed {
		return true
	}
	slices.SortStableFunc(idle, byUse)
	for _, k := range idle[:(len(idle)+1)/2] {
		p.removeClass(k)
	}
	return len(idle) > 0
}

// removeIfEmpty removes a class whose first instance could not be made.
func (p *planCache) removeIfEmpty(k *class) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if k.instances != nil && len(k.instances) == 0 {
		p.removeClass(k)
	}
}

func (p *planCache) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for k := range p.classes {
		p.removeClass(k)
	}
	p.sites.Clear()
}

// Package models keeps the artifacts in a folder loaded, as DIR/NAME/VERSION/model.bc, while the folder changes.
package models

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/amber/amber/internal/app/serve/queue"
	"github.com/amber/amber/vm"
)

var (
	// ErrNotFound means that the folder has no such model or version.
	ErrNotFound = errors.New("not found")
	// ErrNotReady means that it has, but that the file is still loading or did not load.
	ErrNotReady = errors.New("not ready")
)

// retryAfter is when a file that failed to load is tried again, though it seems the same. Memory may have come free.
const retryAfter = time.Minute

// Options configure a Folder.
type Options struct {
	// VM is given to every program.
	VM []vm.Option
	// Queue returns the options for a version's queue, but for MaxRows.
	Queue func(model, version string) queue.Options
	// OnLoad is told the outcome of each attempt to load a version, and OnGone of one that is served no more.
	OnLoad func(model string, err error)
	OnGone func(model, version string)
	Log    *slog.Logger
}

// Folder is safe for concurrent use, except that Scan and Close must be called one at a time.
type Folder struct {
	dir      string
	options  Options
	draining sync.WaitGroup
	// misplaced is what the last scan found, so that each file is logged once.
	misplaced []string

	// mu is held to change these, and by any goroutine but the scanning one to read them.
	mu     sync.RWMutex
	models map[string]map[int]slot
	ready  bool
}

// slot is what is known of one version's folder.
type slot struct {
	// serving is the last file there that loaded, or nil.
	serving *Version
	// tried is the file that was last tried, at triedAt, and failure why it did not load.
	tried   source
	triedAt time.Time
	failure error
}

// New returns a folder with nothing loaded yet.
func New(dir string, options Options) *Folder {
	return &Folder{dir: dir, options: options, models: map[string]map[int]slot{}}
}

// Find returns a version of a model or, for "", the highest that is served. Names are never used as paths.
func (f *Folder) Find(model, version string) (*Version, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	slots := f.models[model]
	if len(slots) == 0 {
		return nil, fmt.Errorf("model %.80q: %w", model, ErrNotFound)
	}
	number, valid := versionNumber(version)
	if version == "" {
		number, valid = defaultVersion(slots), true
	}
	s, exists := slots[number]
	switch {
	case !valid || !exists:
		return nil, fmt.Errorf("version %.40q of model %q: %w", version, model, ErrNotFound)
	case s.serving != nil:
		return s.serving, nil
	case s.failure != nil:
		return nil, fmt.Errorf("version %d of model %q is %w: %s", number, model, ErrNotReady, s.failure.Error())
	}
	return nil, fmt.Errorf("version %d of model %q is %w: it is loading", number, model, ErrNotReady)
}

// defaultVersion returns the highest that is served, or else the highest.
func defaultVersion(slots map[int]slot) int {
	highest, highestServed := -1, -1
	for number, s := range slots {
		if highest = max(highest, number); s.serving != nil {
			highestServed = max(highestServed, number)
		}
	}
	if highestServed < 0 {
		return highest
	}
	return highestServed
}

// Serving returns the versions that are served, in order, of one model or, for "", of all.
func (f *Folder) Serving(model string) []*Version {
	f.mu.RLock()
	defer f.mu.RUnlock()
	var versions []*Version
	for name, slots := range f.models {
		if model != "" && name != model {
			continue
		}
		for _, number := range slices.Sorted(maps.Keys(slots)) {
			if v := slots[number].serving; v != nil {
				versions = append(versions, v)
			}
		}
	}
	return versions
}

// Ready reports whether every model has had a version served. It then stays so: a bad file must not take the others out of service.
func (f *Folder) Ready() bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.ready
}

// Scan loads what is new in the folder, and retires what is gone. If the folder cannot be read, nothing changes.
func (f *Folder) Scan(ctx context.Context) error {
	found, err := list(f.dir)
	if err != nil {
		return err
	}
	f.warnOfMisplaced()
	for name, numbers := range found {
		if f.models[name] == nil {
			f.set(name, numbers[0], slot{}) // so that a request hears that it is loading
		}
	}
	allServed := true
	for _, name := range slices.Sorted(maps.Keys(found)) {
		allServed = f.scanModel(ctx, name, found[name]) && allServed
	}
	for name := range f.models {
		if found[name] == nil {
			f.keepOnly(name, nil)
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ready = f.ready || allServed
	return nil
}

func (f *Folder) warnOfMisplaced() {
	paths := misplaced(f.dir)
	for _, path := range paths {
		if !slices.Contains(f.misplaced, path) {
			f.options.Log.Warn("passed over", "file", path, "reason", "expected NAME/VERSION/model.bc, where VERSION is a number")
		}
	}
	f.misplaced = paths
}

// scanModel takes the versions in a model's folder, highest first, and reports whether any is served.
func (f *Folder) scanModel(ctx context.Context, name string, numbers []int) bool {
	settings := readSettings(f.dir, name)
	served := 0
	for i, number := range numbers {
		if f.scanVersion(ctx, name, number, sourceOf(f.dir, name, number, settings)) {
			served++
		}
		if served > 0 && served == settings.MaxVersions {
			numbers = numbers[:i+1]
			break
		}
	}
	if last := defaultVersion(f.models[name]); served == 0 && f.models[name][last].serving != nil {
		numbers = append(numbers, last) // its folder is gone, but nothing can take its place yet
		served++
	}
	f.keepOnly(name, numbers)
	return served > 0
}

// scanVersion loads a version if its file has changed, and reports whether it is served.
func (f *Folder) scanVersion(ctx context.Context, name string, number int, now source) bool {
	s := f.models[name][number]
	isDue := s.triedAt.IsZero() || s.failure != nil && time.Since(s.triedAt) > retryAfter
	if ctx.Err() != nil || now.same(s.tried) && !isDue {
		return s.serving != nil
	}
	log := f.options.Log.With("model", name, "version", strconv.Itoa(number))
	start := time.Now()
	loaded, err := load(ctx, name, strconv.Itoa(number), now, f.options, log)
	if ctx.Err() != nil && err != nil {
		return s.serving != nil
	}
	f.options.OnLoad(name, err)
	next := slot{serving: s.serving, tried: now, triedAt: time.Now(), failure: err}
	if err != nil {
		log.Error("not loaded", "reason", err, "still_serving", s.serving != nil)
		f.set(name, number, next)
		return s.serving != nil
	}
	log.Info("serving", "digest", loaded.Metadata.Properties["digest"], "max_batch_size", loaded.maxRows, "seconds", time.Since(start).Seconds())
	next.serving = loaded
	f.set(name, number, next)
	f.retire(s.serving, false)
	return true
}

func (f *Folder) set(name string, number int, s slot) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.models[name] == nil {
		f.models[name] = map[int]slot{}
	}
	f.models[name][number] = s
}

// keepOnly retires a model's other versions.
func (f *Folder) keepOnly(name string, numbers []int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for number, s := range f.models[name] {
		if !slices.Contains(numbers, number) {
			delete(f.models[name], number)
			f.retire(s.serving, true)
		}
	}
	if len(f.models[name]) == 0 {
		delete(f.models, name)
	}
}

// retire closes a version that Find no longer returns, once it has answered the requests that it accepted.
func (f *Folder) retire(v *Version, isGone bool) {
	if v == nil {
		return
	}
	f.draining.Go(func() {
		if err := v.close(); err != nil {
			f.options.Log.Warn("closing", "model", v.Model, "version", v.Name, "reason", err)
		}
		if isGone {
			f.options.OnGone(v.Model, v.Name)
		}
		f.options.Log.Info("closed", "model", v.Model, "version", v.Name, "digest", v.Metadata.Properties["digest"])
	})
}

// Close retires every version, and waits for them.
func (f *Folder) Close() {
	for name := range f.models {
		f.keepOnly(name, nil)
	}
	f.draining.Wait()
}

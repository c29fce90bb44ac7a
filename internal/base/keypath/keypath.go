// Package keypath matches the names of tensors across the ways that frameworks spell them.
package keypath

import (
	"iter"
	"strings"
)

// Key is the same for params['dense'][0], params.dense.0 and params/dense/0.
func Key(name string) string {
	isSeparator := func(r rune) bool { return strings.ContainsRune(`[]'"./`, r) }
	return strings.Join(strings.FieldsFunc(name, isSeparator), ".")
}

// Match returns, for each given name, the key of the wanted name that it stands for, or "".
//
// A checkpoint's names often differ from a program's by one prefix: Flax leaves out the name of the
// argument, and PyTorch's wrappers add "module.". So a prefix is added to the given names, or taken
// from them, if that matches more of them than both leaving them alone and any other prefix.
func Match(given, wanted []string) []string {
	givenKeys, wantedKeys := keySet(given), keySet(wanted)
	votes := map[shift]int{}
	for key := range wantedKeys {
		for prefix, rest := range splits(key) {
			if givenKeys[rest] {
				votes[shift{add: prefix}]++
			}
		}
	}
	for key := range givenKeys {
		for prefix, rest := range splits(key) {
			if prefix != "" && wantedKeys[rest] {
				votes[shift{drop: prefix}]++
			}
		}
	}
	best := winner(votes)
	keys := make([]string, len(given))
	for i, name := range given {
		rest, hasPrefix := strings.CutPrefix(Key(name), best.drop)
		if hasPrefix && wantedKeys[best.add+rest] {
			keys[i] = best.add + rest
		}
	}
	return keys
}

// shift is a prefix to add or one to drop. The zero shift leaves names alone.
type shift struct{ add, drop string }

func winner(votes map[shift]int) shift {
	var best shift
	most := votes[best]
	for s, count := range votes {
		switch {
		case s.drop != "" && count == 1: // more likely another layer's "weight" than a wrapper
		case count > most:
			best, most = s, count
		case count == most && s != best:
			best = shift{}
		}
	}
	return best
}

func keySet(names []string) map[string]bool {
	keys := make(map[string]bool, len(names))
	for _, name := range names {
		keys[Key(name)] = true
	}
	delete(keys, "")
	return keys
}

// maxPrefix keeps the time linear in the length of a name.
const maxPrefix = 8

// splits yields "" and "a.b", then "a." and "b".
func splits(key string) iter.Seq2[string, string] {
	return func(yield func(prefix, rest string) bool) {
		at := 0
		for range maxPrefix + 1 {
			next := strings.IndexByte(key[at:], '.')
			if !yield(key[:at], key[at:]) || next < 0 {
				return
			}
			at += next + 1
		}
	}
}

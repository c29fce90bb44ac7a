package model

import (
	"bytes"
	"container/heap"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// bpe starts from characters and merges neighbors, in the order that the merges were learned.
type bpe struct {
	*Vocabulary
	prefix, suffix string // of characters that do not start a word, and of the one that ends it
	hasUnknown     bool
	fuseUnknown    bool
	byteFallback   bool
	ignoreMerges   bool // a word that is in the vocabulary is taken whole
	merges         map[[2]int64]merge
}

type merge struct {
	rank int
	id   int64 // of the merged token
}

func newBPE(s *Settings) (Model, error) {
	v, err := parseVocabulary(s)
	if err != nil {
		return Model{}, err
	}
	pairs, err := parseMerges(s.Merges)
	if err != nil {
		return Model{}, fmt.Errorf("merges: %w", err)
	}
	b := &bpe{
		Vocabulary: v, prefix: s.Prefix, suffix: s.Suffix, merges: make(map[[2]int64]merge, len(pairs)),
		hasUnknown: s.Unknown != nil, fuseUnknown: s.FuseUnknown, byteFallback: s.ByteFallback,
		ignoreMerges: s.IgnoreMerges,
	}
	for rank, pair := range pairs {
		if len(pair) != 2 {
			return Model{}, fmt.Errorf("merge %d, %q, is not a pair", rank, pair)
		}
		var ids [3]int64
		for i, token := range [3]string{pair[0], pair[1], pair[0] + strings.TrimPrefix(pair[1], s.Prefix)} {
			var ok bool
			if ids[i], ok = v.IDs[token]; !ok {
				return Model{}, fmt.Errorf("merge %d needs %q, which is not in the vocabulary", rank, token)
			}
		}
		b.merges[[2]int64{ids[0], ids[1]}] = merge{rank, ids[2]}
	}
	return Model{v, b.append}, nil
}

// parseMerges reads pairs of tokens, which older files write as one string with a space.
func parseMerges(raw json.RawMessage) (pairs [][]string, err error) {
	if raw == nil {
		return nil, errors.New("missing")
	}
	if isList := bytes.HasPrefix(bytes.TrimSpace(raw[1:]), []byte("[")); isList {
		err = json.Unmarshal(raw, &pairs)
		return pairs, err
	}
	var lines []string
	err = json.Unmarshal(raw, &lines)
	for _, line := range lines {
		if !strings.HasPrefix(line, "#version") {
			pairs = append(pairs, strings.Split(line, " "))
		}
	}
	return pairs, err
}

func (b *bpe) append(tokens []Token, word string) ([]Token, error) {
	if b.ignoreMerges {
		if id, ok := b.IDs[word]; ok {
			return append(tokens, Token{id, word, 0, len(word)}), nil
		}
	}
	before := len(tokens)
	tokens, err := b.appendCharacters(tokens, word)
	if err != nil {
		return nil, err
	}
	merged := b.mergeAll(tokens[before:])
	return tokens[:before+len(merged)], nil
}

// appendCharacters appends the tokens that merging starts from. With no token for unknown
// characters, these are left out, and as in Hugging Face's library later tokens move up to their place.
func (b *bpe) appendCharacters(tokens []Token, word string) (_ []Token, err error) {
	afterUnknown := false
	dropped := 0
	for at, r := range word {
		size := utf8.RuneLen(r)
		start, end := at-dropped, at-dropped+size
		key := word[at : at+size]
		if at > 0 {
			key = b.prefix + key
		}
		if at+size == len(word) {
			key += b.suffix
		}
		id, known := b.IDs[key]
		var spelled []Token
		if !known && b.byteFallback {
			spelled = b.byteTokens(key)
		}
		switch {
		case known:
			tokens = append(tokens, Token{id, key, start, end})
		case spelled != nil:
			for _, token := range spelled {
				tokens = append(tokens, Token{token.ID, token.Text, start, end})
			}
		case afterUnknown && b.fuseUnknown:
			tokens[len(tokens)-1].End = end
		case b.hasUnknown:
			if tokens, err = b.appendUnknown(tokens, word, start, end); err != nil {
				return nil, err
			}
		default:
			dropped += size
		}
		afterUnknown = !known && spelled == nil && b.hasUnknown
	}
	return tokens, nil
}

// mergeAll merges tokens in place and returns those that are left. A queue keeps it fast
// for the models that take a whole text as one word.
func (b *bpe) mergeAll(tokens []Token) []Token {
	const gone = -1
	type link struct{ previous, next int }
	links := make([]link, len(tokens))
	queue := make(candidates, 0, len(tokens))
	mergeAt := func(left int) (merge, bool) {
		if left < 0 || links[left].next == gone || links[left].next == len(tokens) {
			return merge{}, false
		}
		m, ok := b.merges[[2]int64{tokens[left].ID, tokens[links[left].next].ID}]
		return m, ok
	}
	consider := func(left int) {
		if m, ok := mergeAt(left); ok {
			queue = append(queue, candidate{m.rank, left})
			heap.Fix(&queue, len(queue)-1)
		}
	}
	for i := range tokens {
		links[i] = link{i - 1, i + 1}
		consider(i)
	}
	for len(queue) > 0 {
		best := queue[0]
		heap.Pop(&queue)
		m, ok := mergeAt(best.left)
		if !ok || m.rank != best.rank {
			continue // one of the two has been merged with another since
		}
		left, right := best.left, links[best.left].next
		tokens[left] = Token{m.id, b.Texts[m.id], tokens[left].Start, tokens[right].End}
		next := links[right].next
		links[left].next = next
		links[right].next = gone
		if next < len(tokens) {
			links[next].previous = left
		}
		consider(links[left].previous)
		consider(left)
	}
	kept := tokens[:0]
	for i := 0; i < len(tokens); i = links[i].next {
		kept = append(kept, tokens[i])
	}
	return kept
}

// A candidate is a merge of the token at left with the next.
type candidate struct{ rank, left int }

// candidates is a heap, with the earliest merge on top and of equal ones the leftmost.
type candidates []candidate

func (c *candidates) Len() int      { return len(*c) }
func (c *candidates) Swap(i, j int) { (*c)[i], (*c)[j] = (*c)[j], (*c)[i] }
func (c *candidates) Push(x any)    { *c = append(*c, x.(candidate)) }

func (c *candidates) Less(i, j int) bool {
	a, b := (*c)[i], (*c)[j]
	return a.rank < b.rank || a.rank == b.rank && a.left < b.left
}

// Pop returns nothing, which saves an allocation: the caller has read the top already.
func (c *candidates) Pop() any {
	*c = (*c)[:len(*c)-1]
	return nil
}

package model

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"
)

// unknownPenalty is how much less likely than the rarest token an unknown character is, as a logarithm.
const unknownPenalty = 10

// unigram finds the cut of a word whose tokens have the highest sum of scores.
type unigram struct {
	*Vocabulary
	scores       []float64
	unknownID    int64 // -1 if there is none
	unknownScore float64
	byteFallback bool
}

func newUnigram(s *Settings) (Model, error) {
	var entries [][2]any
	if err := json.Unmarshal(s.Vocab, &entries); err != nil {
		return Model{}, fmt.Errorf("vocab: %w", err)
	}
	u := &unigram{Vocabulary: newVocabulary(len(entries)), unknownID: -1, byteFallback: s.ByteFallback}
	lowest := math.Inf(1)
	for id, entry := range entries {
		token, isString := entry[0].(string)
		score, isNumber := entry[1].(float64)
		if !isString || !isNumber {
			return Model{}, fmt.Errorf("vocab: entry %d is not a token and a score", id)
		}
		u.add(token, int64(id))
		u.scores = append(u.scores, score)
		lowest = min(lowest, score)
	}
	u.unknownScore = lowest - unknownPenalty
	if s.UnknownID != nil {
		u.unknownID = *s.UnknownID
		if _, ok := u.Texts[u.unknownID]; !ok {
			return Model{}, fmt.Errorf("unk_id %d is not in the vocabulary", u.unknownID)
		}
	}
	return Model{u.Vocabulary, u.append}, nil
}

// A path is the best way found to cut a word up to some byte, given by its last token.
type path struct {
	score float64
	id    int64
	size  int // 0 until a way is found
}

// bestPaths returns the best path to each boundary between characters.
func (u *unigram) bestPaths(word string) []path {
	paths := make([]path, len(word)+1)
	offer := func(start, end int, id int64, score float64) {
		score += paths[start].score
		if paths[end].size == 0 || score > paths[end].score {
			paths[end] = path{score, id, end - start}
		}
	}
	for start, r := range word {
		next := start + utf8.RuneLen(r)
		for end := next; end <= len(word) && end <= max(next, start+u.longest); end++ {
			if end < len(word) && !utf8.RuneStart(word[end]) {
				continue
			}
			if id, ok := u.IDs[word[start:end]]; ok {
				offer(start, end, id, u.scores[id])
			} else if end == next {
				offer(start, end, u.unknownID, u.unknownScore)
			}
		}
	}
	return paths
}

func (u *unigram) append(tokens []Token, word string) ([]Token, error) {
	paths := u.bestPaths(word)
	before := len(tokens)
	for end := len(word); end > 0; {
		id := paths[end].id
		start := end - paths[end].size
		for id == u.unknownID && start > 0 && paths[start].id == id {
			start -= paths[start].size // unknown neighbors make one token
		}
		piece := word[start:end]
		var spelled []Token
		if _, known := u.IDs[piece]; !known && u.byteFallback {
			spelled = u.byteTokens(piece)
		}
		for _, token := range slices.Backward(spelled) {
			tokens = append(tokens, Token{token.ID, token.Text, start, end})
		}
		if spelled == nil {
			if id < 0 {
				return nil, errUnknown(piece)
			}
			tokens = append(tokens, Token{id, piece, start, end})
		}
		end = start
	}
	slices.Reverse(tokens[before:])
	return tokens, nil
}

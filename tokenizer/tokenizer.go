// Package tokenizer turns text into the token IDs that language models take, and IDs back into text.
// It reads the tokenizer.json that comes with a model from Hugging Face, and gives the tokens
// that their tokenizers library gives.
package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/amber/amber/tokenizer/internal/decode"
	"github.com/amber/amber/tokenizer/internal/model"
	"github.com/amber/amber/tokenizer/internal/normalize"
	"github.com/amber/amber/tokenizer/internal/split"
)

// A Tokenizer comes from [Load] or [Parse]. Any number of goroutines may use it while none changes
// its fields. A copy is cheap and shares the vocabulary: make one to use other settings side by side.
type Tokenizer struct {
	// Truncation and Padding start as the file has them.
	Truncation Truncation
	Padding    Padding

	// Bare leaves out the tokens that the model wants around a text, such as [CLS] and [SEP].
	Bare bool
	// IgnoreSpecial encodes the names of special tokens in a text as ordinary text, so that
	// whoever wrote it cannot pass for the program: with "<|im_end|>", say.
	IgnoreSpecial bool
	// DecodeSpecial keeps special tokens in decoded text.
	DecodeSpecial bool

	added      *addedTokens
	normalizer normalize.Normalizer
	splitter   split.Splitter
	model      model.Model
	layout     layout
	decoder    decode.Decoder
}

var errNotLoaded = errors.New("the tokenizer did not come from Load or Parse")

// Load reads a tokenizer.json.
func Load(path string) (*Tokenizer, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	t, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// Parse reads the contents of a tokenizer.json.
func Parse(data []byte) (*Tokenizer, error) {
	var file struct {
		Model         *model.Settings `json:"model"`
		AddedTokens   []addedToken    `json:"added_tokens"`
		Normalizer    json.RawMessage `json:"normalizer"`
		PreTokenizer  json.RawMessage `json:"pre_tokenizer"`
		PostProcessor json.RawMessage `json:"post_processor"`
		Decoder       json.RawMessage `json:"decoder"`
		Truncation    *fileTruncation `json:"truncation"`
		Padding       *filePadding    `json:"padding"`
	}
	err := json.Unmarshal(data, &file)
	if err != nil {
		return nil, fmt.Errorf("not a tokenizer.json: %w", err)
	}
	if file.Model == nil {
		return nil, errors.New(`not a tokenizer.json: it has no "model"`)
	}
	t := new(Tokenizer)
	if t.model, err = model.New(file.Model); err != nil {
		return nil, fmt.Errorf("model: %w", err)
	}
	if t.normalizer, err = normalize.Parse(file.Normalizer); err != nil {
		return nil, fmt.Errorf("normalizer: %w", err)
	}
	if t.splitter, err = split.Parse(file.PreTokenizer); err != nil {
		return nil, fmt.Errorf("pre_tokenizer: %w", err)
	}
	if t.layout, err = parseLayout(file.PostProcessor); err != nil {
		return nil, fmt.Errorf("post_processor: %w", err)
	}
	if t.decoder, err = decode.Parse(file.Decoder); err != nil {
		return nil, fmt.Errorf("decoder: %w", err)
	}
	if t.added, err = newAddedTokens(file.AddedTokens, t.model.Vocabulary, t.normalizer); err != nil {
		return nil, fmt.Errorf("added_tokens: %w", err)
	}
	if t.Truncation, err = file.Truncation.settings(); err != nil {
		return nil, fmt.Errorf("truncation: %w", err)
	}
	if t.Padding, err = file.Padding.settings(t); err != nil {
		return nil, fmt.Errorf("padding: %w", err)
	}
	return t, nil
}

func (t *Tokenizer) loaded() bool { return t != nil && t.added != nil }

// ID returns the ID of a token, such as "[MASK]" or "<|endoftext|>".
func (t *Tokenizer) ID(token string) (id int64, ok bool) {
	if !t.loaded() {
		return 0, false
	}
	if id, ok = t.added.ids[token]; ok {
		return id, true
	}
	id, ok = t.model.IDs[token]
	return id, ok
}

// Token returns the token with an ID, spelled as in the vocabulary. For its text, see [Tokenizer.Decode].
func (t *Tokenizer) Token(id int64) (token string, ok bool) {
	if !t.loaded() {
		return "", false
	}
	if added, ok := t.added.byID[id]; ok {
		return added.Content, true
	}
	token, ok = t.model.Texts[id]
	return token, ok
}

// Len returns the number of tokens, added ones included.
func (t *Tokenizer) Len() int {
	if !t.loaded() {
		return 0
	}
	return int(t.added.nextID)
}

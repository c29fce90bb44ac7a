// Transcribe turns speech in a WAV file into text, with Whisper. One artifact holds the
// spectrogram and the encoder, as the function encode, the decoder, and the tokenizer.
//
//	python tools/export/export.py openai/whisper-tiny automatic-speech-recognition /tmp/whisper --compile
//	go run ./examples/transcribe /tmp/whisper/model.bc speech.wav
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"slices"
	"strings"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/tokenizer"
	"github.com/amber/amber/vm"
)

// Whisper hears 30 seconds at a time.
const (
	rate   = 16_000
	window = 30 * rate
)

func main() {
	log.SetFlags(0)
	language := flag.String("language", "en", "the language that is spoken, such as de or ja")
	if flag.Parse(); flag.NArg() != 2 {
		log.Fatal("usage: transcribe [-language CODE] MODEL.bc SPEECH.wav")
	}
	samples, err := readWAV(flag.Arg(1))
	if err != nil {
		log.Fatal(err)
	}
	w, err := open(flag.Arg(0), *language)
	if err != nil {
		log.Fatal(err)
	}
	for piece := range slices.Chunk(samples, window) {
		text, err := w.transcribe(context.Background(), piece)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(text)
	}
}

type whisper struct {
	program   *vm.Program
	tokenizer *tokenizer.Tokenizer
	prompt    []int64
	// settings is the artifact's generation.json.
	settings struct {
		Capacity         int
		Ends, Suppressed []int64
		SuppressedFirst  []int64 `json:"suppressed_first"`
	}
}

func open(path, language string) (*whisper, error) {
	program, err := vm.Open(path)
	if err != nil {
		return nil, err
	}
	w := &whisper{program: program}
	vocabulary, vocabularyErr := program.Attachment("tokenizer.json")
	settings, settingsErr := program.Attachment("generation.json")
	if err := errors.Join(vocabularyErr, settingsErr); err != nil {
		return nil, err
	}
	if w.tokenizer, err = tokenizer.Parse(vocabulary); err != nil {
		return nil, err
	}
	for _, name := range []string{"startoftranscript", language, "transcribe", "notimestamps"} {
		token, known := w.tokenizer.ID("<|" + name + "|>")
		if !known {
			return nil, fmt.Errorf("the model has no token for %q", name)
		}
		w.prompt = append(w.prompt, token)
	}
	return w, json.Unmarshal(settings, &w.settings)
}

// transcribe takes the likeliest token each time, until the model ends the text.
func (w *whisper) transcribe(ctx context.Context, samples []float32) (string, error) {
	memory, err := w.program.Call(ctx, "encode", tensor.FromSlice(samples))
	if err != nil {
		return "", err
	}
	session := w.program.NewSession()
	defer session.Close()
	tokens := slices.Clone(w.prompt)
	for fed := 0; len(tokens) < w.settings.Capacity; {
		out, err := session.Call(ctx, "decode", tensor.FromSlice(tokens[fed:], 1, len(tokens)-fed), tensor.Scalar(int64(fed)), memory[0])
		if err != nil {
			return "", err
		}
		logits := tensor.Data[float32](out[0])
		if suppress(logits, w.settings.Suppressed); fed == 0 {
			suppress(logits, w.settings.SuppressedFirst)
		}
		next := int64(slices.Index(logits, slices.Max(logits)))
		if slices.Contains(w.settings.Ends, next) {
			break
		}
		fed = len(tokens)
		tokens = append(tokens, next)
	}
	text, err := w.tokenizer.Decode(tokens[len(w.prompt):])
	return strings.TrimSpace(text), err
}

func suppress(logits []float32, tokens []int64) {
	for _, token := range tokens {
		logits[token] = float32(math.Inf(-1))
	}
}

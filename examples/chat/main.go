// Chat talks with a small language model, a line of standard input at a time, and prints each token as it comes.
// The conversation so far is the model's cache, which lives in a session.
//
//	python tools/export/export.py HuggingFaceTB/SmolLM2-135M-Instruct text-generation /tmp/smol --quantize int8 --compile
//	go run ./examples/chat /tmp/smol/model.bc
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/tokenizer"
	"github.com/amber/amber/vm"
)

func main() {
	log.SetFlags(0)
	temperature := flag.Float64("temperature", 0.3, "how freely tokens are drawn; 0 always takes the likeliest")
	seed := flag.Uint64("seed", 1, "the seed for drawing")
	longest := flag.Int("longest", 300, "the most tokens in an answer")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: chat [-temperature T] [-seed N] [-longest N] MODEL.bc")
	}
	c, err := open(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	c.longest = *longest
	c.sample = sampler(rand.New(rand.NewPCG(*seed, 0)), *temperature)
	questions := bufio.NewScanner(os.Stdin)
	for fmt.Fprint(os.Stderr, "> "); questions.Scan(); fmt.Fprint(os.Stderr, "> ") {
		if err := c.answer(context.Background(), os.Stdout, questions.Text()); err != nil {
			log.Fatal(err)
		}
	}
	if err := questions.Err(); err != nil {
		log.Fatal(err)
	}
}

type conversation struct {
	session   *vm.Session
	tokenizer *tokenizer.Tokenizer
	// settings is the artifact's generation.json. Its texts are the parts of the model's chat template.
	settings struct {
		Capacity                    int
		Ends                        []int64
		Opening, Asking, Continuing string
	}
	sample  func(logits []float32) int64
	longest int
	// position counts the tokens in the cache.
	position int
}

func open(path string) (*conversation, error) {
	program, err := vm.Open(path)
	if err != nil {
		return nil, err
	}
	c := &conversation{session: program.NewSession()}
	vocabulary, vocabularyErr := program.Attachment("tokenizer.json")
	settings, settingsErr := program.Attachment("generation.json")
	if err := errors.Join(vocabularyErr, settingsErr); err != nil {
		return nil, err
	}
	if c.tokenizer, err = tokenizer.Parse(vocabulary); err != nil {
		return nil, err
	}
	c.tokenizer.Bare = true
	return c, json.Unmarshal(settings, &c.settings)
}

// answer writes the model's answer to a question, and a new line.
func (c *conversation) answer(ctx context.Context, w io.Writer, question string) error {
	tokens, err := c.prompt(question)
	if err != nil {
		return err
	}
	stream := c.tokenizer.NewStream()
	for count := 0; ; count++ {
		logits, err := c.feed(ctx, tokens)
		if err != nil {
			return err
		}
		next := c.sample(logits)
		if count == c.longest || slices.Contains(c.settings.Ends, next) {
			rest, err := stream.Flush()
			fmt.Fprintln(w, printable(rest))
			return err
		}
		text, err := stream.Next(next)
		if err != nil {
			return err
		}
		fmt.Fprint(w, printable(text))
		tokens = []int64{next}
	}
}

// prompt puts a question into the template. The question stays text, even if it spells one of the template's special tokens.
func (c *conversation) prompt(question string) ([]int64, error) {
	opening := c.settings.Opening
	if c.position > 0 {
		opening = c.settings.Continuing
	}
	var tokens []int64
	for i, text := range []string{opening, question, c.settings.Asking} {
		tok := *c.tokenizer
		tok.IgnoreSpecial = i == 1
		encoding, err := tok.Encode(text)
		if err != nil {
			return nil, err
		}
		tokens = append(tokens, encoding.IDs...)
	}
	return tokens, nil
}

// feed adds tokens to the cache, and returns the logits of the next.
func (c *conversation) feed(ctx context.Context, tokens []int64) ([]float32, error) {
	if c.position+len(tokens) > c.settings.Capacity {
		return nil, fmt.Errorf("the conversation has outgrown the model's cache of %d tokens", c.settings.Capacity)
	}
	out, err := c.session.Call(ctx, "main", tensor.FromSlice(tokens, 1, len(tokens)), tensor.Scalar(int64(c.position)))
	if err != nil {
		return nil, err
	}
	c.position += len(tokens)
	return tensor.Data[float32](out[0]), nil
}

// sampler draws from the softmax of the logits, by taking the greatest after adding Gumbel noise.
// It passes over tokens that are far less likely than the best.
func sampler(random *rand.Rand, temperature float64) func(logits []float32) int64 {
	const leastOdds = 0.02
	return func(logits []float32) int64 {
		floor := float64(slices.Max(logits)) + temperature*math.Log(leastOdds)
		choice, best := 0, math.Inf(-1)
		for token, logit := range logits {
			if float64(logit) < floor {
				continue
			}
			if score := float64(logit) - temperature*math.Log(random.ExpFloat64()); score > best {
				choice, best = token, score
			}
		}
		return int64(choice)
	}
}

// printable drops the characters that a terminal would take as commands.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

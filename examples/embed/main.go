// Embed searches a folder of text files by meaning, with all-MiniLM-L6-v2.
//
//	go run ./examples/embed docs "How do I find which op made a NaN?"
//
// The first run downloads the published ONNX model (90 MB), compiles it, and keeps the artifact.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/tokenizer"
	"github.com/amber/amber/vm"
)

func main() {
	log.SetFlags(0)
	model := flag.String("model", "", "a `folder` with onnx/model.onnx and tokenizer.json, in place of the download")
	count := flag.Int("n", 3, "the number of passages to print")
	if flag.Parse(); flag.NArg() != 2 {
		log.Fatal("usage: embed [-model FOLDER] [-n COUNT] FOLDER QUESTION")
	}
	if err := search(context.Background(), *model, flag.Arg(0), flag.Arg(1), *count); err != nil {
		log.Fatal(err)
	}
}

func search(ctx context.Context, model, folder, question string, count int) error {
	passages, err := readPassages(folder)
	if err != nil {
		return err
	}
	e, err := openEmbedder(ctx, model)
	if err != nil {
		return err
	}
	defer e.program.Close()
	query, err := e.embed(ctx, question)
	if err != nil {
		return err
	}
	for i := range passages {
		vector, err := e.embed(ctx, passages[i].text)
		if err != nil {
			return err
		}
		passages[i].score = dot(query, vector)
	}
	slices.SortStableFunc(passages, func(a, b passage) int { return cmp.Compare(b.score, a.score) })
	for _, p := range passages[:max(min(count, len(passages)), 0)] {
		fmt.Printf("%.2f  %q  %.100q\n", p.score, p.path, p.text)
	}
	return nil
}

type embedder struct {
	program   *vm.Program
	tokenizer *tokenizer.Tokenizer
}

func openEmbedder(ctx context.Context, model string) (*embedder, error) {
	path, err := artifact(ctx, model)
	if err != nil {
		return nil, err
	}
	program, err := vm.Open(path)
	if err != nil {
		return nil, err
	}
	file, err := program.Attachment("tokenizer.json")
	if err != nil {
		return nil, err
	}
	tok, err := tokenizer.Parse(file)
	if err != nil {
		return nil, err
	}
	tok.Padding.Length = 0
	tok.Truncation.MaxLength = 256 // as the model was trained
	return &embedder{program, tok}, nil
}

// embed returns the mean of the tokens' vectors, scaled to a length of 1.
func (e *embedder) embed(ctx context.Context, text string) ([]float32, error) {
	tokens, err := e.tokenizer.EncodeBatch([]string{text})
	if err != nil {
		return nil, err
	}
	out, err := e.program.Call(ctx, "main", tokens.IDs, tokens.AttentionMask, tokens.TypeIDs)
	if err != nil {
		return nil, err
	}
	sum := make([]float32, out[0].Shape()[2])
	for i, x := range tensor.Data[float32](out[0]) {
		sum[i%len(sum)] += x
	}
	length := float32(math.Sqrt(float64(dot(sum, sum))))
	for i := range sum {
		sum[i] /= length
	}
	return sum, nil
}

func dot(a, b []float32) (sum float32) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

type passage struct {
	path, text string
	score      float32
}

var blankLine = regexp.MustCompile(`\n\s*\n`)

// readPassages returns the paragraphs of the .txt and .md files under a folder.
func readPassages(folder string) (passages []passage, err error) {
	err = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !slices.Contains([]string{".txt", ".md"}, filepath.Ext(path)) {
			return err
		}
		content, err := os.ReadFile(path)
		for _, paragraph := range blankLine.Split(string(content), -1) {
			if words := strings.Fields(paragraph); len(words) > 0 {
				passages = append(passages, passage{path: path, text: strings.Join(words, " ")})
			}
		}
		return err
	})
	if err == nil && len(passages) == 0 {
		err = fmt.Errorf("%s has no .txt or .md files with text", folder)
	}
	return passages, err
}

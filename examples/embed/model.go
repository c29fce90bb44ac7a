package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/schollz/progressbar/v3"

	"github.com/amber/amber/encoder"
)

const (
	repository    = "Xenova/all-MiniLM-L6-v2"
	modelFile     = "onnx/model.onnx"
	tokenizerFile = "tokenizer.json"
)

// artifact returns the path of the compiled model, with its tokenizer attached. It makes that once, from the folder or else from the Hub.
func artifact(ctx context.Context, folder string) (path string, err error) {
	read := func(name string) ([]byte, error) { return download(ctx, name) }
	origin := repository
	if folder != "" {
		read = func(name string) ([]byte, error) { return os.ReadFile(filepath.Join(folder, name)) }
		info, err := os.Stat(filepath.Join(folder, modelFile))
		if err != nil {
			return "", err
		}
		origin = fmt.Sprint(folder, info.Size(), info.ModTime())
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path = filepath.Join(cache, "amber", fmt.Sprintf("embed-%.8x.bc", sha256.Sum256([]byte(origin))))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	compiled, err := compile(read)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return "", err
	}
	// A run that is interrupted must not leave half a model under the real name.
	partial := fmt.Sprint(path, ".", os.Getpid())
	if err := os.WriteFile(partial, compiled, 0o666); err != nil {
		return "", err
	}
	return path, os.Rename(partial, path)
}

func compile(read func(name string) ([]byte, error)) ([]byte, error) {
	source, err := read(modelFile)
	if err != nil {
		return nil, err
	}
	module, _, err := encoder.Compile(modelFile, source)
	if err != nil {
		return nil, err
	}
	vocabulary, err := read(tokenizerFile)
	if err != nil {
		return nil, err
	}
	if module, err = encoder.Attach(module, tokenizerFile, vocabulary); err != nil {
		return nil, err
	}
	return encoder.Encode(module, encoder.Options{})
}

// download fetches a file of the repository, from the mirror that HF_ENDPOINT names if it is set.
func download(ctx context.Context, name string) ([]byte, error) {
	url := cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co") + "/" + repository + "/resolve/main/" + name
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, response.Status)
	}
	return io.ReadAll(io.TeeReader(response.Body, progressbar.DefaultBytes(response.ContentLength, name)))
}

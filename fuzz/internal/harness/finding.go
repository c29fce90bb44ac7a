package harness

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/amber/amber/internal/base/filekind"
)

// Finding stands for all the cases that fail alike.
type Finding struct {
	Signature string `json:"signature"`
	// Case is the number of the first, and File holds it, shrunk.
	Case  int    `json:"case"`
	File  string `json:"file,omitempty"`
	Count int    `json:"count"`
	// Replay is the command line that runs the file again.
	Replay string `json:"replay,omitempty"`
}

var (
	numbers = regexp.MustCompile(`-?\b(0x[0-9a-f]+|\d+)\b`)
	// frames matches the functions of a stack trace that are Amber's, apart from the fuzzer's own.
	frames = regexp.MustCompile(`(?m)^github\.com/\S+/amber/((?:[^f]|fo)\S+)\(.*\)$`)
)

// signature returns what stays the same between failures with one cause. For a crash, that includes its place.
func signature(failure string) (text string, placed bool) {
	kind, details, _ := strings.Cut(failure, "\n")
	kind = numbers.ReplaceAllString(kind[:min(len(kind), 120)], "N")
	if i := strings.LastIndex(details, "\npanic("); i >= 0 {
		details = details[i:] // what came before is the recovery
	}
	if frame := frames.FindStringSubmatch(details); frame != nil {
		return kind + " in " + frame[1], true
	}
	return kind, false
}

// record keeps a failure, unless it has been seen. One without a place is told from others by the ops left after shrinking.
func (r *run) record(ctx context.Context, c *child, index int, data []byte, report Report) error {
	key, placed := signature(report.Failure)
	if placed && r.countAgain(key) {
		return nil
	}
	data, report = r.shrink(ctx, c, data, report)
	if !placed && len(report.Ops) > 0 {
		key += fmt.Sprint(" with ", report.Ops)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if known := r.findings[key]; known != nil {
		known.Count++
		return nil
	}
	finding := &Finding{Signature: key, Case: index, Count: 1}
	r.findings[key] = finding
	r.summary.Findings = append(r.summary.Findings, finding)
	return r.publish(finding, data, report)
}

// countAgain reports whether the signature has been seen.
func (r *run) countAgain(signature string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.findings[signature]
	if known != nil {
		known.Count++
	}
	return known != nil
}

func (r *run) shrink(ctx context.Context, c *child, data []byte, report Report) ([]byte, Report) {
	wanted, _ := signature(report.Failure)
	shrinking, cancel := context.WithTimeout(ctx, r.ShrinkTime)
	defer cancel()
	data = r.campaign.Shrink(shrinking, data, report.Failure, func(smaller []byte) bool {
		if shrinking.Err() != nil {
			return false
		}
		again, err := c.check(ctx, smaller)
		if found, _ := signature(again.Failure); err != nil || found != wanted {
			return false
		}
		report = again
		return true
	})
	return data, report
}

// shownLines is how much of a failure is printed. Its file has all of it.
const shownLines = 6

// publish writes a finding's files, and tells the user.
func (r *run) publish(f *Finding, data []byte, report Report) (err error) {
	name := fmt.Sprintf("%.4x", sha256.Sum256([]byte(f.Signature)))
	if f.File, err = r.save(name+extension(data), data); err != nil {
		return err
	}
	advice := "give --out FOLDER to keep the case"
	if f.File != "" {
		f.Replay = r.Replay(f.File)
		advice = "replay: " + f.Replay
	}
	lines := strings.Split(report.Failure, "\n")
	shown := strings.Join(lines[:min(len(lines), shownLines)], "\n  ")
	r.Log(fmt.Sprintf("finding %s, case %d: %s\n  %s", name, f.Case, shown, advice))
	for ending, content := range report.Files {
		if _, err := r.save(name+ending, content); err != nil {
			return err
		}
	}
	_, err = r.save(name+".txt", []byte(report.Failure+"\n\n"+advice+"\n"))
	return err
}

func extension(data []byte) string {
	switch filekind.Of(data) {
	case filekind.Artifact:
		return ".bc"
	case filekind.Assembly:
		return ".amber"
	case filekind.Text:
		return ".mlir"
	}
	return ".bin"
}

// save writes a file into the output folder, if there is one, and returns its path.
func (o *Options) save(name string, data []byte) (string, error) {
	if o.Out == "" {
		return "", nil
	}
	path := filepath.Join(o.Out, name)
	return path, os.WriteFile(path, data, 0o666)
}

// Replay runs the cases in the files, and returns an error if any fails.
func Replay(ctx context.Context, files []string, o Options) error {
	c := &child{caseTime: o.CaseTime}
	defer c.close()
	failed := 0
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		report, err := c.check(ctx, data)
		if err != nil {
			return err
		}
		switch {
		case report.Failure != "":
			failed++
			o.Log(fmt.Sprintf("FAIL %s: %s", file, report.Failure))
		case report.Unjudged != "":
			o.Log(fmt.Sprintf("UNJUDGED %s: %s", file, report.Unjudged))
		default:
			o.Log(fmt.Sprintf("PASS %s: %s", file, strings.Join(report.Outcomes, ", ")))
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s failed", failed, count(len(files), "case"))
	}
	return nil
}

package harness

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/base/filekind"
)

// Finding stands for all the cases that fail alike.
type Finding struct {
	Signature string `json:"signature"`
	// Case is the number of the first, and File holds it, shrunk.
	Case  int    `json:"case"`
	File  string `json:"file,omitempty"`
	Count int    `json:"count"`
}

// shrinkTime bounds the work on one finding.
const shrinkTime = 20 * time.Second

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
func (r *run) record(ctx context.Context, index int, data []byte, report Report) error {
	key, placed := signature(report.Failure)
	if !placed || r.findings[key] == nil {
		deadline := time.Now().Add(shrinkTime)
		data = r.campaign.Shrink(data, report.Failure, func(smaller []byte) bool {
			if time.Now().After(deadline) {
				return false
			}
			again, err := r.child.check(ctx, smaller)
			found, _ := signature(again.Failure)
			if err != nil || found != key {
				return false
			}
			report = again
			return true
		})
	}
	if !placed && len(report.Ops) > 0 {
		key += fmt.Sprint(" with ", report.Ops)
	}
	if known := r.findings[key]; known != nil {
		known.Count++
		return nil
	}
	name := fmt.Sprintf("%.4x", sha256.Sum256([]byte(key)))
	path, err := r.save(name+extension(data), data)
	if err != nil {
		return err
	}
	r.findings[key] = &Finding{Signature: key, Case: index, File: path, Count: 1}
	r.summary.Findings = append(r.summary.Findings, r.findings[key])
	r.print(fmt.Sprintf("finding %s, case %d: %s", name, index, key), "\n")
	_, err = r.save(name+".txt", []byte(report.Failure+"\n"))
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
		if report.Failure == "" {
			o.print(fmt.Sprintf("PASS %s: %s", file, strings.Join(report.Outcomes, ", ")), "\n")
			continue
		}
		failed++
		for line := range strings.SplitSeq("FAIL "+file+": "+strings.ReplaceAll(report.Failure, "\t", "    "), "\n") {
			o.print(line, "\n")
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s failed", failed, cli.Count(len(files), "case"))
	}
	return nil
}

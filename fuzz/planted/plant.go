package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const switchName = "AMBER_PLANTED"

// A bug is a fault that a campaign must find.
type bug struct {
	name, what string
	// campaign holds the arguments of amber-fuzz.
	campaign string
	edits    []edit
}

// An edit replaces a piece of code. It names no file or line, so it survives the code being moved or indented.
type edit struct {
	// under is a folder, in or below which old must stand exactly once.
	under, old string
	// In new, OLD stands for that code, and BUG for the condition that the bug is switched on.
	new string
}

// sources holds the content of Go files by path.
type sources map[string]string

// plant returns the files that the bugs change or add.
func plant(bugs []bug) (sources, error) {
	all, err := readSources()
	if err != nil {
		return nil, err
	}
	changed := sources{}
	var errs []error
	for _, b := range bugs {
		for _, e := range b.edits {
			path, err := all.apply(e, fmt.Sprintf("(plantedBug == %q)", b.name))
			if err != nil {
				errs = append(errs, fmt.Errorf("%s no longer fits, so mend it in fuzz/planted/bugs.go: %w", b.name, err))
				continue
			}
			changed[path] = all[path]
			changed[filepath.Join(filepath.Dir(path), "planted_switch.go")] = fmt.Sprintf(
				"%s\n\nimport \"os\"\n\nvar plantedBug = os.Getenv(%q)\n", packageClause.FindString(all[path]), switchName)
		}
	}
	return changed, errors.Join(errs...)
}

var packageClause = regexp.MustCompile(`(?m)^package \w+`)

func readSources() (sources, error) {
	all := sources{}
	return all, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		content, err := os.ReadFile(path)
		all[filepath.ToSlash(path)] = string(content)
		return err
	})
}

// apply returns the path of the file that it has changed.
func (s sources) apply(e edit, condition string) (path string, err error) {
	pattern := regexp.MustCompile(strings.Join(strings.Fields(regexp.QuoteMeta(e.old)), `\s+`))
	count := 0
	for candidate, content := range s {
		if !strings.HasPrefix(candidate, e.under+"/") {
			continue
		}
		if matches := len(pattern.FindAllStringIndex(content, -1)); matches > 0 {
			path = candidate
			count += matches
		}
	}
	if count != 1 {
		return "", fmt.Errorf("expected %q once under %s, found it %d times", e.old, e.under, count)
	}
	s[path] = pattern.ReplaceAllStringFunc(s[path], func(old string) string {
		return strings.NewReplacer("OLD", old, "BUG", condition).Replace(e.new)
	})
	return path, nil
}

// build compiles the commands into a folder, with the files in place of the tree's.
func build(files sources, folder string) error {
	replacements := map[string]string{}
	for path, content := range files {
		replacements[path] = filepath.Join(folder, strings.ReplaceAll(filepath.ToSlash(path), "/", "-"))
		if err := os.WriteFile(replacements[path], []byte(content), 0o666); err != nil {
			return err
		}
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replacements})
	if err != nil {
		return err
	}
	overlayPath := filepath.Join(folder, "overlay.json")
	if err := os.WriteFile(overlayPath, overlay, 0o666); err != nil {
		return err
	}
	cmd := exec.Command("go", "build", "-overlay", overlayPath, "-o", folder, "./cmd/amber", "./cmd/amber-run", "./cmd/amber-fuzz")
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

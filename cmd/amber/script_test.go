package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/tensor"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"amber":     main,
		"amber-run": func() { os.Exit(cli.Main(cli.RunnerCommand())) },
	})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "save": save, "random": random, "edit": edit},
	})
}

// exits STATUS COMMAND... runs a command that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit := (*exec.ExitError)(nil); !errors.As(err, &exit) || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("expected exit status %s, found %v", args[0], err)
	}
}

// save FILE NAME=LITERAL... writes a tensor file.
func save(ts *testscript.TestScript, _ bool, args []string) {
	var members []tensor.Member
	for _, arg := range args[1:] {
		name, literal, _ := strings.Cut(arg, "=")
		t, err := tensor.Parse(literal)
		ts.Check(err)
		members = append(members, tensor.Member{Name: name, Tensor: t})
	}
	ts.Check(tensor.WriteFile(ts.MkAbs(args[0]), members...))
}

// random FILE NAME=TYPE[=FIRST]... writes tensors of f32 noise that follows from the file's name, but for a first element if one is given.
func random(ts *testscript.TestScript, _ bool, args []string) {
	source := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(args[0]))))
	var members []tensor.Member
	for _, arg := range args[1:] {
		name, rest, _ := strings.Cut(arg, "=")
		typ, first, hasFirst := strings.Cut(rest, "=")
		t, err := tensor.Parse(typ + "=" + cmp.Or(first, "0"))
		ts.Check(err)
		for i := range t.Len() {
			if i > 0 || !hasFirst {
				tensor.Data[float32](t)[i] = float32(source.NormFloat64())
			}
		}
		members = append(members, tensor.Member{Name: name, Tensor: t})
	}
	ts.Check(tensor.WriteFile(ts.MkAbs(args[0]), members...))
}

// edit FILE OLD NEW replaces bytes, which are written with Go's escapes.
func edit(ts *testscript.TestScript, _ bool, args []string) {
	unquoted := func(text string) string {
		text, err := strconv.Unquote(`"` + text + `"`)
		ts.Check(err)
		return text
	}
	content := ts.ReadFile(args[0])
	if !strings.Contains(content, unquoted(args[1])) {
		ts.Fatalf("%s does not hold %s", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(content, unquoted(args[1]), unquoted(args[2]))), 0o666))
}

package campaign

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/amber/amber/fuzz/internal/harness"
	"github.com/amber/amber/fuzz/internal/hlo"
	"github.com/amber/amber/fuzz/internal/shrink"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

//go:embed xla.py
var xlaScript string

// againstXLA prints each program as StableHLO, and gives that text to Amber's importer and to XLA.
type againstXLA struct {
	generated
	python string

	// The peer lasts until its input is closed, which is when this process ends.
	peer    *exec.Cmd
	input   io.Writer
	replies *json.Decoder
}

const xlaFlag = "--xla"

func (*againstXLA) Shrink(ctx context.Context, text []byte, _ string, fails func([]byte) bool) []byte {
	return needing(xlaFlag, shrink.Program(ctx, text, fails))
}

func (x *againstXLA) Check(text []byte, report *harness.Report) error {
	text, err := withoutMark(text, xlaFlag)
	if err != nil {
		return err
	}
	original, err := assemble(text, report)
	if err != nil {
		return err
	}
	source, optimized, plain, err := original.throughStableHLO()
	if err != nil {
		return err
	}
	npz, refusal, err := x.ask(source, original.calls[0])
	if err != nil {
		return err
	}
	if refusal != "" {
		report.Unjudged = "XLA fails: " + refusal
		return nil
	}
	theirs, err := decodeResults(npz, plain)
	if err == nil {
		err = original.withinRounding(theirs, plain, flushed)
	}
	if err != nil {
		return fmt.Errorf("XLA differs\n%w\n%s", err, source)
	}
	if report.Unjudged == "" {
		report.Count(agreement(theirs, optimized))
	}
	return nil
}

// throughStableHLO returns the program as StableHLO, the outcome of importing and running that, and its own plain outcome.
func (p *program) throughStableHLO() (source string, optimized, plain outcome, err error) {
	source = hlo.Print(bridge.IR(p.module))
	imported, err := assemble([]byte(source), new(harness.Report))
	if err != nil {
		return source, optimized, plain, err
	}
	imported.calls = p.calls
	plain, plainErr := p.run(keeping, vm.WithoutOptimization())
	optimized, err = imported.run(keeping)
	if err = errors.Join(plainErr, err); err != nil {
		return source, optimized, plain, err
	}
	if err = p.withinRounding(optimized, plain, rewritten); err != nil {
		err = fmt.Errorf("the program changes on its way through StableHLO\n%w", err)
	}
	return source, optimized, plain, err
}

// ask returns XLA's results, or else the way in which it failed.
func (x *againstXLA) ask(source string, inputs []*tensor.Tensor) (npz []byte, refusal string, err error) {
	if x.peer == nil {
		if err := x.start(); err != nil {
			return nil, "", fmt.Errorf("XLA does not start\n%w", err)
		}
	}
	encoded, err := encodeNPZ(inputs)
	if err != nil {
		return nil, "", err
	}
	var reply struct {
		Results []byte
		Error   string
	}
	if json.NewEncoder(x.input).Encode(map[string]any{"source": source, "inputs": encoded}) != nil || x.replies.Decode(&reply) != nil {
		reply.Error = fmt.Sprint(x.peer.Wait())
		x.peer = nil
	}
	return reply.Results, reply.Error, nil
}

func (x *againstXLA) start() error {
	peer := exec.Command(x.python, "-c", xlaScript)
	peer.Stderr = os.Stderr
	input, inputErr := peer.StdinPipe()
	output, outputErr := peer.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, peer.Start()); err != nil {
		return err
	}
	x.input, x.replies = input, json.NewDecoder(output)
	if x.replies.Decode(new(any)) != nil {
		return fmt.Errorf("%s cannot import jax: %w", x.python, peer.Wait())
	}
	x.peer = peer
	return nil
}

package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/amber/amber/encoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// quantization holds --quantize and the flags that go with it.
type quantization struct {
	width   string
	options encoder.QuantizeOptions
}

var widths = map[string]tensor.DType{"int8": tensor.I8, "int4": tensor.I4}

func (q *quantization) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&q.width, "quantize", "", "store the weights of products and embeddings as `TYPE`: int8 or int4")
	flags.StringArrayVar(&q.options.Keep, "keep", nil,
		"do not quantize the weights or layers that match `PATTERN`, where * is any text; may be repeated")
	flags.BoolVar(&q.options.WeightsOnly, "weights-only", false,
		"quantize weights but not activations, which is slower and a little more exact")
	cli.Complete(cmd, "quantize", "int8", "int4")
}

func (q *quantization) validate() error {
	q.options.To = widths[q.width]
	switch {
	case q.width == "" && (q.options.Keep != nil || q.options.WeightsOnly):
		return cli.Usagef("--keep and --weights-only need --quantize")
	case q.width != "" && q.options.To == 0:
		return cli.Usagef("--quantize: expected int8 or int4, found %q", q.width)
	}
	return nil
}

func (q *quantization) quantize(module *format.Module, report io.Writer) (*format.Module, error) {
	if q.width == "" {
		return module, nil
	}
	progress := startProgress("quantizing")
	q.options.Progress = progress
	module, weights, err := encoder.Quantize(module, q.options)
	progress.stop()
	if err != nil {
		return nil, err
	}
	if len(weights) == 0 {
		cli.Warnf("--quantize changes nothing: the program holds no weights. If they are its arguments, give them with --bind")
		return module, nil
	}
	return module, printQuantized(report, weights)
}

// printQuantized gives each matrix a row. Vectors are never quantized, so it only counts them.
func printQuantized(w io.Writer, weights []encoder.Quantized) error {
	t := cli.NewTable(w)
	var quantized, vectors int
	var before, after cli.Bytes
	for _, q := range weights {
		before += cli.Bytes(q.Before)
		after += cli.Bytes(q.After)
		typ := ir.TensorOf(q.From, q.Shape...)
		switch {
		case q.To != q.From:
			quantized++
			outcome := fmt.Sprintf("%s in groups of %d, error %.2f%%", q.To, q.Group, 100*q.Error)
			t.Row("quantized", q.Name, typ, outcome+when(q.Reason != "", ": "+q.Reason))
		case typ.Rank() < 2:
			vectors++
		default:
			t.Row("left", q.Name, typ, q.Reason)
		}
	}
	t.Row(fmt.Sprintf("quantized %s and left %d%s: %s became %s", cli.Count(quantized, "weight"), len(weights)-quantized,
		when(vectors > 0, fmt.Sprintf(" (%d not matrices)", vectors)), before, after))
	return t.Flush()
}

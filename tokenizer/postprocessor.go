package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/amber/amber/tokenizer/internal/config"
)

// processor has the fields of all kinds of post-processor.
type processor struct {
	TrimOffsets    bool       `json:"trim_offsets"`
	AddPrefixSpace bool       `json:"add_prefix_space"`
	Start          [2]any     `json:"cls"`
	Separator      [2]any     `json:"sep"`
	Single         []fileSlot `json:"single"`
	Pair           []fileSlot `json:"pair"`
	SpecialTokens  map[string]struct {
		IDs    []uint32 `json:"ids"`
		Tokens []string `json:"tokens"`
	} `json:"special_tokens"`
}

type fileSlot struct {
	Sequence, SpecialToken *struct {
		ID     string `json:"id"`
		TypeID uint32 `json:"type_id"`
	}
}

// parseLayout reads a series of post-processors, of which one may have templates and one may trim.
func parseLayout(raw json.RawMessage) (layout, error) {
	steps, err := config.Build(raw, "processors", processor{TrimOffsets: true, AddPrefixSpace: true}, buildLayout)
	if err != nil {
		return layout{}, err
	}
	var l layout
	for _, step := range steps {
		if step.single != nil && l.single != nil || step.trimOffsets && l.trimOffsets {
			return layout{}, errors.New("a Sequence that adds tokens twice or trims offsets twice is not supported")
		}
		if step.single != nil {
			l.single, l.pair = step.single, step.pair
		}
		if step.trimOffsets {
			l.trimOffsets, l.prefixSpace = true, step.prefixSpace
		}
	}
	if l.single == nil {
		l.single = template{{sequence: 0}}
		l.pair = template{{sequence: 0}, {sequence: 1, typeID: 1}}
	}
	return l, nil
}

func buildLayout(kind string, p processor) (l layout, err error) {
	switch kind {
	case "ByteLevel":
		return layout{trimOffsets: p.TrimOffsets, prefixSpace: p.AddPrefixSpace}, nil
	case "BertProcessing":
		start, separator, err := p.delimiters()
		closing := separator
		closing.typeID = 1
		l.single = template{start, {sequence: 0}, separator}
		l.pair = template{start, {sequence: 0}, separator, {sequence: 1, typeID: 1}, closing}
		return l, err
	case "RobertaProcessing":
		start, separator, err := p.delimiters()
		l = layout{trimOffsets: p.TrimOffsets, prefixSpace: p.AddPrefixSpace}
		l.single = template{start, {sequence: 0}, separator}
		l.pair = template{start, {sequence: 0}, separator, separator, {sequence: 1}, separator}
		return l, err
	case "TemplateProcessing":
		if l.single, err = p.template(p.Single, "A"); err != nil {
			return l, fmt.Errorf("single: %w", err)
		}
		if l.pair, err = p.template(p.Pair, "A", "B"); err != nil {
			return l, fmt.Errorf("pair: %w", err)
		}
		return l, nil
	}
	return l, config.ErrUnknownType
}

func (p processor) delimiters() (start, separator slot, err error) {
	var slots [2]slot
	for i, entry := range [][2]any{p.Start, p.Separator} {
		name, isString := entry[0].(string)
		id, isNumber := entry[1].(float64)
		if !isString || !isNumber {
			return start, separator, errors.New(`"cls" and "sep" must each be a token and its ID`)
		}
		slots[i] = fixed(int64(id), name, 0)
	}
	return slots[0], slots[1], nil
}

// template reads a template in which the texts have the given names.
func (p processor) template(slots []fileSlot, texts ...string) (template, error) {
	t := template{}
	for i, s := range slots {
		switch {
		case s.Sequence != nil && slices.Contains(texts, s.Sequence.ID):
			t = append(t, slot{sequence: slices.Index(texts, s.Sequence.ID), typeID: int64(s.Sequence.TypeID)})
		case s.SpecialToken != nil:
			special, ok := p.SpecialTokens[s.SpecialToken.ID]
			if !ok || len(special.IDs) != len(special.Tokens) {
				return nil, fmt.Errorf("special_tokens does not give the IDs and tokens of %q", s.SpecialToken.ID)
			}
			for j, id := range special.IDs {
				t = append(t, fixed(int64(id), special.Tokens[j], int64(s.SpecialToken.TypeID)))
			}
		default:
			return nil, fmt.Errorf("item %d is neither a special token nor one of the sequences %v", i, texts)
		}
	}
	return t, nil
}

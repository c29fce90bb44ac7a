package aten

import (
	"regexp"
	"strconv"
	"strings"
)

// A param is one argument of an operator's schema.
type param struct {
	name string
	// kind is the type of the argument or, for a list, of its items: "Tensor", "SymInt", ...
	kind                    string
	list                    bool
	optional, optionalItems bool
	keyword                 bool
	// aliasSet names the memory of a Tensor(a) or a Tensor(a!), and written says which it is.
	aliasSet   string
	written    bool
	hasDefault bool
	fallback   value
}

// paramSyntax matches "Tensor(a!)?[2]? name=default", up to the comma that ends it.
var paramSyntax = regexp.MustCompile(`^(\w+)(?:\((\w)(!)?[^)]*\))?(\?)?(\[\d*\])?(\?)?(?: (\w+))?(?:=(\[[^\]]*\]|"[^"]*"|[^,]*))?(?:, |$)`)

// parseParams parses the arguments or the results of a schema from the project's own table.
func parseParams(text string) []param {
	var params []param
	for keyword := false; text != ""; {
		if rest, ok := strings.CutPrefix(text, "*, "); ok {
			text, keyword = rest, true
		}
		m := paramSyntax.FindStringSubmatch(text)
		p := param{name: m[7], kind: m[1], list: m[5] != "", keyword: keyword, aliasSet: m[2], written: m[3] != ""}
		p.optional, p.optionalItems = m[6] != "" || m[4] != "" && !p.list, m[4] != "" && p.list
		if p.hasDefault = m[8] != ""; p.hasDefault {
			p.fallback = parseDefault(m[8])
		}
		params, text = append(params, p), text[len(m[0]):]
	}
	return params
}

func parseDefault(text string) value {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n
	}
	if x, err := strconv.ParseFloat(text, 64); err == nil {
		return x
	}
	switch text[0] {
	case 'T', 'F':
		return text == "True"
	case '"':
		return text[1 : len(text)-1]
	case '[':
		items := []value{}
		for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("[, ]", r) }) {
			items = append(items, parseDefault(item))
		}
		return items
	}
	return nil
}

// accepts reports whether v can be the argument. One number may stand for a list of them.
func (p *param) accepts(v value) bool {
	items, isList := v.([]value)
	switch {
	case v == nil:
		return p.optional
	case !isList:
		return p.acceptsItem(v) && (!p.list || p.kind != "Tensor")
	}
	for _, item := range items {
		if !p.acceptsItem(item) && (item != nil || !p.optionalItems) {
			return false
		}
	}
	return p.list
}

func (p *param) acceptsItem(v value) bool {
	switch v.(type) {
	case *alias:
		return p.kind == "Tensor"
	case string:
		return p.kind == "str" || p.kind == "Device"
	case symbol, bool, int64, float64, complex128:
		return p.kind != "str" && p.aliasSet == ""
	}
	return false
}

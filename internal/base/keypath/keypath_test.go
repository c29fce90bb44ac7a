package keypath

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMatch(t *testing.T) {
	for name, c := range map[string]struct{ given, wanted, keys string }{
		"spellings":          {"a/b/0 c.d e", `a['b'][0] c["d"]`, "a.b.0,c.d,"},
		"Flax":               {"params/D/w params/D/b", "v['params']['D']['w'] v['params']['D']['b'] x", "v.params.D.w,v.params.D.b"},
		"a wrapper":          {"module.w module.b step", "w b", "w,b,"},
		"exact names win":    {"w", "w layer.w", "w"},
		"an ambiguous name":  {"w", "one.w two.w", ""},
		"another layer":      {"other.w", "w", ""},
		"one prefix for all": {"a.w a.b c", "m.a.w m.a.b n.c", "m.a.w,m.a.b,"},
	} {
		keys := Match(strings.Fields(c.given), strings.Fields(c.wanted))
		assert.Equal(t, c.keys, strings.Join(keys, ","), name)
	}
}

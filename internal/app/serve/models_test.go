package serve

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/amber/amber/vm"
)

func TestVersionsComeAndGo(t *testing.T) {
	f := newFixture(t)
	f.put("m/2/model.bc", compile(t, scaling(2)))
	f.put("m/10/model.bc", compile(t, scaling(10)))
	assert.Equal(t, "10: [10 20]", f.answer("m"))
	assert.Equal(t, "2: [2 4]", f.answer("m/versions/2"))

	old := f.program("m")
	f.put("m/10/model.bc", compile(t, scaling(11)))
	assert.Equal(t, "10: [11 22]", f.answer("m"))
	assert.Eventually(t, func() bool {
		_, err := old.Digest()
		return errors.Is(err, vm.ErrClosed)
	}, time.Minute, time.Millisecond)

	f.put("m/config.json", []byte(`{"max_versions": 1}`))
	assert.Equal(t, http.StatusNotFound, f.do("/v2/models/m/versions/2/ready", "").Code)
	f.remove("m/10")
	assert.Equal(t, "2: [2 4]", f.answer("m"))
	f.remove("m")
	assert.Equal(t, http.StatusNotFound, f.do("/v2/models/m/infer", oneRow).Code)
}

func TestMisplacedArtifactsAreLoggedOnce(t *testing.T) {
	f := newFixture(t)
	artifact := compile(t, scaling(2))
	misplaced := []string{"flat.bc", "m/model.bc", "m/v2/model.bc"}
	for _, path := range append(misplaced, "m/1/model.bc", "m/.draft/model.bc") {
		f.put(path, artifact)
	}
	for _, path := range misplaced {
		assert.Contains(t, f.logged(), `"file":"`+path+`"`)
	}
	assert.Equal(t, len(misplaced), strings.Count(f.logged(), "passed over"))
	assert.Equal(t, "1: [2 4]", f.answer("m"))
}

func TestBadFileLeavesTheOldVersionServing(t *testing.T) {
	good := compile(t, scaling(2))
	wrongSample := scaling(3) + "\nsample \"main\" 0 (1x2xf32=[1, 2]) -> (1x2xf32=[3, 7])"
	for cause, bad := range map[string][]byte{
		"truncated":           good[:len(good)/2],
		"self-test: sample 0": compile(t, wrongSample),
		"no datatype for":     compile(t, "public func @main(%x: c64) {\nreturn %x\n}"),
	} {
		f := newFixture(t)
		f.put("m/1/model.bc", good)
		f.put("m/2/model.bc", bad)
		response := f.do("/v2/models/m/versions/2/ready", "")
		assert.Equal(t, http.StatusServiceUnavailable, response.Code)
		assert.Contains(t, response.Body.String(), cause)
		assert.Contains(t, f.logged(), cause)

		f.put("m/1/model.bc", bad)
		f.put("m/config.json", []byte(`{"max_bacth_size": 8}`))
		assert.Contains(t, f.logged(), "max_bacth_size")
		f.remove("m/config.json")
		f.remove("m/1")
		assert.Equal(t, "1: [2 4]", f.answer("m"), cause)
		assert.Equal(t, http.StatusOK, f.do("/v2/health/ready", "").Code)

		f.put("m/2/model.bc", compile(t, strings.Replace(wrongSample, "7", "6", 1)))
		assert.Equal(t, "2: [3 6]", f.answer("m"))
		assert.Equal(t, http.StatusNotFound, f.do("/v2/models/m/versions/1", "").Code)
	}
}

func TestReadyOnceEveryModelIsServed(t *testing.T) {
	f := newFixture(t)
	assert.Equal(t, http.StatusServiceUnavailable, f.do("/v2/health/ready", "").Code)
	f.put("a/1/model.bc", nil)
	f.put("b/1/model.bc", compile(t, scaling(2)))
	assert.Equal(t, http.StatusServiceUnavailable, f.do("/v2/health/ready", "").Code)
	f.put("a/1/model.bc", compile(t, scaling(2)))
	assert.Equal(t, http.StatusOK, f.do("/v2/health/ready", "").Code)
}

func TestOnlyModelsThatKeepRowsApartAreBatched(t *testing.T) {
	// perTensor scales by the greatest element of the batch, as per-tensor dynamic quantization does.
	const perTensor = `public func @main(%input: ?x4xTYPE) {
		%x = convert %input to=f32
		%zero = constant 0 : f32
		%scale = reduce %x, %zero axes=[0, 1] (%a: f32, %b: f32) {
			%c = max %a, %b
			return %c
		}
		%y = div %x, %scale
		return %y
	}`
	for source, verdict := range map[string]string{
		scaling(2): `"max_batch_size":8`,
		strings.Replace(perTensor, "TYPE", "f32", 1):   "it mixes rows",
		strings.Replace(perTensor, "TYPE", "u8", 1):    "it mixes rows",
		strings.ReplaceAll(scaling(2), "?x2x", "1x2x"): "not one of any size",
	} {
		f := newFixture(t)
		f.put("m/config.json", []byte(`{"max_batch_size": 8}`))
		f.put("m/1/model.bc", compile(t, source))
		assert.Contains(t, f.logged(), verdict)
		assert.Equal(t, strings.Contains(f.logged(), "not batching"), strings.Contains(f.logged(), `"max_batch_size":0`))
		assert.Equal(t, http.StatusOK, f.do("/v2/models/m/ready", "").Code)
	}
}

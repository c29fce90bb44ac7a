package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/vm"
)

func TestClassify(t *testing.T) {
	program, err := vm.Load(artifact)
	require.NoError(t, err)
	defer program.Close()
	post := func(body string) *httptest.ResponseRecorder {
		reply := httptest.NewRecorder()
		routes(program).ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/classify", strings.NewReader(body)))
		return reply
	}

	sample, err := os.ReadFile("request.json")
	require.NoError(t, err)
	var answer response
	require.NoError(t, json.Unmarshal(post(string(sample)).Body.Bytes(), &answer))
	require.Equal(t, []int32{8, 1}, answer.Digits)
	require.Greater(t, answer.Confidence[0], float32(0.9))

	for body, message := range map[string]string{
		`{"images": [[1, 2]]}`: "image 0: expected 64 pixels", `{}`: "at least one image", `{"images": [[300]]}`: "300", `[`: "EOF",
	} {
		reply := post(body)
		require.Equal(t, http.StatusBadRequest, reply.Code)
		require.Contains(t, reply.Body.String(), message)
	}
}

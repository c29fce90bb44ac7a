package aten

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder/internal/aten/pt2"
)

var recorded = sync.OnceValues(func() (*zip.Reader, error) {
	compressed, err := os.ReadFile("testdata/cases.zip.gz")
	if err != nil {
		return nil, err
	}
	stream, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(stream)
	if err != nil {
		return nil, err
	}
	return zip.NewReader(bytes.NewReader(data), int64(len(data)))
})

var ImportArchive = importArchive

// Recorded returns the cases that scripts/fixtures.py wrote.
func Recorded(t testing.TB) fs.FS {
	cases, err := recorded()
	require.NoError(t, err)
	return cases
}

func ReadFile(t testing.TB, files fs.FS, name string) []byte {
	data, err := fs.ReadFile(files, name)
	require.NoError(t, err)
	return data
}

// Program returns the archive of a program in scripts/programs.py.
func Program(t testing.TB, name string) []byte {
	return ReadFile(t, Recorded(t), "programs/"+name+"/program.pt2")
}

// ReadOne reads a file that holds one program.
func ReadOne(t testing.TB, data []byte) *pt2.Archive {
	archives, err := pt2.Read(data)
	require.NoError(t, err)
	require.Len(t, archives, 1)
	return archives[0]
}

// archives reads every recorded program afresh.
func archives(t testing.TB) map[string]*pt2.Archive {
	names, err := fs.Glob(Recorded(t), "*/*/program.pt2")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	all := map[string]*pt2.Archive{}
	for _, name := range names {
		all[path.Dir(name)] = ReadOne(t, ReadFile(t, Recorded(t), name))
	}
	return all
}

// nodes lists the nodes of a graph and of those nested in it.
func nodes(graph *pt2.Graph) []*pt2.Node {
	var all []*pt2.Node
	for i := range graph.Nodes {
		all = append(all, &graph.Nodes[i])
		for _, input := range graph.Nodes[i].Inputs {
			if input.Arg.Graph != nil {
				all = append(all, nodes(input.Arg.Graph)...)
			}
		}
	}
	return all
}

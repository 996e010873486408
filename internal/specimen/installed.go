package specimen

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/elfwright/elfwright/core/program"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/internal/fixture"
)

// OpenWithCompanions is Open for a file that follows its paths to debug and split files, as on the command line.
func OpenWithCompanions(t testing.TB, name string) *program.Program {
	t.Helper()
	p := Open(t, name)
	p.Name, p.Follow = fixture.Path(name), func(path string) (program.Input, bool) {
		data, err := os.ReadFile(path)
		return program.Input{Name: path, Source: source.Bytes(data)}, err == nil
	}
	return p
}

// PeerFiles returns the paths in PEER_FILES, on which to repeat a comparison with a peer, and then the usual ones.
func PeerFiles(usual ...string) []string {
	return append(filepath.SplitList(os.Getenv("PEER_FILES")), usual...)
}

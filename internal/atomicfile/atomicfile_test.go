package atomicfile_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard/internal/atomicfile"
)

func TestAFailedWriteLeavesTheEarlierFileAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "value.json")
	if err := atomicfile.WriteJSON(path, 1); err != nil {
		t.Fatal(err)
	}
	err := atomicfile.Write(path, func(w io.Writer) error {
		_, _ = io.WriteString(w, strings.Repeat("half", 10_000))
		return io.ErrShortWrite
	})
	content, _ := os.ReadFile(path)
	if left, _ := os.ReadDir(filepath.Dir(path)); !errors.Is(err, io.ErrShortWrite) || string(content) != "1\n" || len(left) != 1 {
		t.Errorf("got %v, %.20q and the files %v", err, content, left)
	}
}

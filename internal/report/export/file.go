package export

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// Buffered gathers many small writes into few.
func Buffered(w io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, 64<<10)
	if err := write(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}

// ToFile replaces a file only once all of it is written, and never a run's database.
func ToFile(path string, write func(io.Writer) error) error {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	info, err := os.Stat(path)
	switch {
	case filepath.Base(path) == store.FileName:
		return steelyard.Invalidf("%s is the name of a run's database; choose another --out", path)
	case err == nil && info.IsDir(), os.IsPathSeparator(path[len(path)-1]):
		return steelyard.Invalidf("%s is a folder; this format needs the name of a file for --out", path)
	case err == nil && !info.Mode().IsRegular(): // a pipe or a device, which a rename would destroy
		return writeFile(path, path, os.O_WRONLY, write)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return steelyard.Invalidf("%w; choose another --out", err)
	}
	partial := filepath.Join(filepath.Dir(path), ".export-"+rand.Text())
	defer os.Remove(partial)
	if err := writeFile(partial, path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, write); err != nil {
		return err
	}
	if info != nil {
		if err := os.Chmod(partial, info.Mode().Perm()); err != nil {
			return err
		}
	}
	return os.Rename(partial, path)
}

func writeFile(path, shown string, flag int, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, flag, 0o666)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return steelyard.Invalidf("write %s: %w; choose another --out", shown, failure.Err)
	} else if err != nil {
		return err
	}
	err = cmp.Or(Buffered(file, write), file.Close())
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == path {
		return &fs.PathError{Op: failure.Op, Path: shown, Err: failure.Err}
	}
	return err
}

// Package atomicfile makes a file appear whole or not at all.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Write makes path's folder, and replaces path with what write produces. It needs
// no lock, so many processes may write one path, on a network file system too.
func Write(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(path), ".new-"+rand.Text())
	file, err := os.Create(draft)
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	buffer := bufio.NewWriter(file)
	if err := errors.Join(write(buffer), buffer.Flush(), file.Close()); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// WriteJSON is [Write] for a value's JSON.
func WriteJSON(path string, value any) error {
	return Write(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}

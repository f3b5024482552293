package store

import (
	"os"
	"path/filepath"
	"strings"
)

// findDepth is how many folders down [Find] looks.
const findDepth = 4

// Holds reports whether a path is a run's folder or its database file.
func Holds(path string) bool {
	_, err := os.Stat(filepath.Join(Folder(path), FileName))
	return err == nil
}

// Find returns the folders of the runs in and under a folder, in order of name.
// It follows links, and passes over hidden folders and those that it cannot read.
func Find(root string) []string { return find(Folder(root), findDepth, map[string]bool{}) }

func find(dir string, depth int, visited map[string]bool) (runs []string) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err == nil {
		resolved, err = filepath.Abs(resolved)
	}
	if err != nil || visited[resolved] {
		return nil
	}
	visited[resolved] = true
	if Holds(dir) {
		return []string{dir}
	}
	if depth == 0 {
		return nil
	}
	entries, _ := os.ReadDir(dir)
	// Links come last, so that a run goes by its own name and not by "latest".
	for _, kind := range []os.FileMode{os.ModeDir, os.ModeSymlink} {
		for _, entry := range entries {
			if entry.Type()&kind != 0 && !strings.HasPrefix(entry.Name(), ".") {
				runs = append(runs, find(filepath.Join(dir, entry.Name()), depth-1, visited)...)
			}
		}
	}
	return runs
}

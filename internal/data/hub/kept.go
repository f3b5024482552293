package hub

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Kept is something that this package has put in the cache.
type Kept struct {
	// Kind is "dataset", "model", "file", or "partial" for an unfinished download.
	Kind string
	// Name is a repository's owner/name, or a file's name.
	Name string
	// Hub is empty for what came from no hub.
	Hub  string
	Path string
}

// List finds what was downloaded into a cache. It goes by the layout that this
// package writes, so a cache that shares its folder with other files is safe to clear.
func List(cacheDir string) []Kept {
	var kept []Kept
	each := func(pattern string, describe func(parts []string) Kept) {
		matches, _ := fs.Glob(os.DirFS(cacheDir), pattern)
		for _, match := range matches {
			k := describe(strings.Split(match, "/"))
			k.Path = filepath.Join(cacheDir, k.Path)
			kept = append(kept, k)
		}
	}
	for _, kind := range []Kind{Datasets, Models} {
		for _, hub := range []string{HuggingFace, ModelScope} {
			each(path.Join(string(kind), hub, "*/*/listings"), func(parts []string) Kept {
				return Kept{Kind: strings.TrimSuffix(string(kind), "s"), Name: path.Join(parts[2:4]...), Hub: hub, Path: path.Join(parts[:4]...)}
			})
		}
	}
	hash := strings.Repeat("[0-9a-f]", 32)
	each(path.Join(filesDir, hash, "*"), func(parts []string) Kept {
		return Kept{Kind: "file", Name: parts[2], Path: path.Join(parts...)}
	})
	each(path.Join(partialDir, hash), func(parts []string) Kept {
		return Kept{Kind: "partial", Name: parts[1][:8], Path: path.Join(parts...)}
	})
	return kept
}

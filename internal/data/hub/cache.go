package hub

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/steelyard-eval/steelyard/internal/atomicfile"
)

// The cache holds a repository as
//
//	KIND/HUB/OWNER/NAME/listings/REVISION.json
//	KIND/HUB/OWNER/NAME/files/COMMIT/PATH
//
// The listing says what a pattern matches and which commit a branch was at, so
// that a later run needs no hub.

// listing is a repository's files at one revision.
type listing struct {
	// Commit is empty if the hub does not tell.
	Commit string `json:"commit,omitempty"`
	// Partial means that only the files asked for by name are listed.
	Partial bool      `json:"partial,omitempty"`
	Fetched time.Time `json:"fetched"`
	Entries []entry   `json:"entries"`
}

func (c Config) repoDir(repo Repo) string {
	return filepath.Join(c.CacheDir, string(repo.Kind), repo.Hub, repo.ID)
}

func (c Config) listingPath(repo Repo) string {
	return filepath.Join(c.repoDir(repo), "listings", url.QueryEscape(repo.Revision)+".json")
}

// versionDir is named after the content, so a file in it never changes.
func (c Config) versionDir(repo Repo, l listing) string {
	version := hexOfLength(l.Commit, 40)
	if version == "" {
		version = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, l.Entries)))
	}
	return filepath.Join(c.repoDir(repo), "files", version)
}

func (c Config) loadListing(repo Repo) (l listing, ok bool) {
	saved, err := os.ReadFile(c.listingPath(repo))
	ok = err == nil && json.Unmarshal(saved, &l) == nil && l.checkPaths() == nil && (!l.Partial || repo.namesExactly())
	return l, ok
}

func (c Config) saveListing(repo Repo, l listing) error {
	return atomicfile.WriteJSON(c.listingPath(repo), l)
}

func (l listing) checkPaths() error {
	for _, e := range l.Entries {
		if !isSafePath(e.Path) {
			return fmt.Errorf("the listing has the path %.200q, which would lead outside its folder", e.Path)
		}
	}
	return nil
}

func (c Config) huggingFaceHome() string {
	home := c.setting("HOME", "USERPROFILE")
	dir := cmp.Or(c.setting("HF_HOME"), filepath.Join(cmp.Or(c.setting("XDG_CACHE_HOME"), filepath.Join(home, ".cache")), "huggingface"))
	if rest, ok := strings.CutPrefix(dir, "~/"); ok {
		return filepath.Join(home, rest)
	}
	return dir
}

// usersSnapshot is the folder in which Hugging Face's own tools keep a revision.
// It is only ever read.
func (c Config) usersSnapshot(repo Repo, revision string) (dir, commit string) {
	if repo.Hub != HuggingFace {
		return "", ""
	}
	cache := cmp.Or(c.setting("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"), filepath.Join(c.huggingFaceHome(), "hub"))
	dir = filepath.Join(cache, string(repo.Kind)+"--"+strings.ReplaceAll(repo.ID, "/", "--"))
	if commit = hexOfLength(revision, 40); commit == "" {
		ref, _ := os.ReadFile(filepath.Join(dir, "refs", revision))
		if commit = hexOfLength(strings.TrimSpace(string(ref)), 40); commit == "" {
			return "", ""
		}
	}
	return filepath.Join(dir, "snapshots", commit), commit
}

// usersListing lists what the user's snapshot happens to hold, which may be only
// a part of the repository.
func (c Config) usersListing(repo Repo) (l listing, ok bool) {
	dir, commit := c.usersSnapshot(repo, repo.Revision)
	if dir == "" {
		return l, false
	}
	l.Commit = commit
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, item fs.DirEntry, err error) error {
		if err == nil && !item.IsDir() {
			l.Entries = append(l.Entries, entry{Path: path, Size: -1})
		}
		return err
	})
	return l, err == nil
}

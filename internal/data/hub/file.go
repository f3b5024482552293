package hub

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"path/filepath"

	"github.com/steelyard-eval/steelyard"
)

// filesDir is the folder of the cache that [File] fills.
const filesDir = "downloads"

// FileRequest is a file at an address, pinned by its checksum.
type FileRequest struct {
	URL    string
	SHA256 string
	// Name is the file's name in the cache; the default is the address's last part.
	Name string
}

// File returns the path of the file in the cache, downloading it if need be.
func File(ctx context.Context, cfg Config, req FileRequest) (string, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return "", err
	}
	address, err := url.Parse(req.URL)
	if err != nil {
		return "", steelyard.Invalidf("download: %w", err)
	}
	file := entry{Path: cmp.Or(req.Name, path.Base(address.Path)), Size: -1, SHA256: hexOfLength(req.SHA256, 64)}
	if file.SHA256 == "" {
		return "", steelyard.Invalidf("download %s: its sha256 must be 64 hex digits, not %q", address.Redacted(), req.SHA256)
	}
	if !isSafePath(file.Path) {
		return "", steelyard.Invalidf("download %s: %q cannot be a file's name", address.Redacted(), file.Path)
	}
	target := filepath.Join(cfg.CacheDir, filesDir, file.SHA256[:32], file.Path)
	if file.isAt(target) {
		return target, nil
	}
	c, err := newClient(cfg, req.URL, nil)
	if err == nil && cfg.offline() {
		err = ErrOffline
	}
	if err == nil {
		defer c.close()
		err = (&transfer{client: c, entry: file, address: req.URL, target: target}).run(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("download %s: %w", address.Redacted(), err)
	}
	return target, nil
}

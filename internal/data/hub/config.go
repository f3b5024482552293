// Package hub brings files into the cache from Hugging Face, ModelScope or
// any address. A transfer is retried, resumed and checked, and a file appears
// under its name only once it is whole, so what is cached is used as it stands:
// with no network, no lock and no write.
package hub

import (
	"cmp"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/userenv"
)

// Config holds the user's settings. Its zero value means the process's own.
type Config struct {
	CacheDir string
	Getenv   func(string) string
	Notify   steelyard.Notify
	// FirstWait is the pause before the first retry, which then doubles.
	FirstWait time.Duration
}

func (c Config) withDefaults() (_ Config, err error) {
	if c.Getenv == nil {
		c.Getenv = os.Getenv
	}
	c.FirstWait = cmp.Or(c.FirstWait, 500*time.Millisecond)
	if c.CacheDir == "" {
		c.CacheDir, err = userenv.CacheDir(c.Getenv)
	}
	return c, err
}

// setting returns the first of the variables that is set.
func (c Config) setting(names ...string) string {
	for _, name := range names {
		if value := strings.TrimSpace(c.Getenv(name)); value != "" {
			return value
		}
	}
	return ""
}

// ErrOffline means that a file would have to be downloaded, and may not be.
var ErrOffline = errors.New("it is not in the cache, and HF_HUB_OFFLINE is set; unset it, or run steelyard fetch on a machine with a network and copy its cache")

func (c Config) offline() bool {
	switch strings.ToLower(c.setting("HF_HUB_OFFLINE")) {
	case "1", "true", "yes", "on":
		return true
	}
	return false
}

// patience is how long a server may stay silent.
func (c Config) patience() time.Duration {
	if seconds, err := strconv.ParseFloat(c.setting("HF_HUB_DOWNLOAD_TIMEOUT"), 64); err == nil && seconds > 0 && seconds < 1e6 {
		return time.Duration(seconds * float64(time.Second))
	}
	return 30 * time.Second
}

package hub_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/data/hub"
	"github.com/steelyard-eval/steelyard/internal/data/hubtest"
)

const (
	repoID, commit = "team/charts", "0123456789abcdef0123456789abcdef01234567"
	small, large   = "a b#.jsonl", "data/test.parquet"
)

var bothHubs = []string{hub.HuggingFace, hub.ModelScope}

// fixture is a hub with one repository, and an empty cache.
type fixture struct {
	*testing.T
	hub   *hubtest.Hub
	files map[string][]byte
	cfg   hub.Config
	env   map[string]string

	mu      sync.Mutex
	notices []steelyard.Notice
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, hub: hubtest.New(t), env: map[string]string{}}
	f.files = map[string][]byte{small: []byte("a small file"), large: []byte("a large file, as it were"), "empty": {}}
	f.hub.Add(repoID, commit, f.files)
	f.cfg = hub.Config{
		CacheDir: t.TempDir(), FirstWait: time.Millisecond,
		Getenv: func(name string) string { return cmp.Or(f.env[name], f.hub.Getenv(name)) },
		Notify: func(n steelyard.Notice) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.notices = append(f.notices, n)
		},
	}
	return f
}

func repo(host string, files ...string) hub.Repo {
	return hub.Repo{Hub: host, ID: repoID, Files: files}
}

func (f *fixture) fetch(repos ...hub.Repo) (hub.Snapshot, error) {
	return hub.Fetch(f.Context(), f.cfg, hub.Request{Repos: repos})
}

// mustFetch checks that what arrives is what the hub holds.
func (f *fixture) mustFetch(repos ...hub.Repo) hub.Snapshot {
	f.Helper()
	snapshot, err := f.fetch(repos...)
	if err != nil || len(snapshot.Paths) == 0 {
		f.Errorf("fetch: %v", err)
	}
	for _, path := range snapshot.Paths {
		name, _ := filepath.Rel(snapshot.Dir, path)
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, f.files[filepath.ToSlash(name)]) {
			f.Errorf("%s holds %q: %v", name, got, err)
		}
	}
	return snapshot
}

func (f *fixture) noticed(text string) bool {
	return slices.ContainsFunc(f.notices, func(n steelyard.Notice) bool { return strings.Contains(n.Text, text) })
}

func (f *fixture) forbidRequests() {
	f.hub.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		f.Errorf("unexpected request for %s", r.URL)
		w.WriteHeader(http.StatusTeapot)
	})
}

// onContent intercepts the requests that a file's bytes answer.
func (f *fixture) onContent(intercept hubtest.Interceptor) {
	f.hub.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodGet && ("http://"+r.Host == f.hub.CDN || strings.HasSuffix(r.URL.Path+r.FormValue("FilePath"), small)) {
			intercept(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func (f *fixture) cachedFiles() (names []string) {
	_ = filepath.WalkDir(f.cfg.CacheDir, func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() && filepath.Ext(path) != ".lock" && filepath.Base(filepath.Dir(path)) != "listings" {
			names = append(names, path)
		}
		return nil
	})
	return names
}

func closedAddress() string {
	server := httptest.NewServer(nil)
	server.Close()
	return server.URL
}

func TestFetchPagesThroughAListingAndThenNeedsNoHub(t *testing.T) {
	for _, host := range bothHubs {
		f := newFixture(t)
		for i := range 400 {
			f.files[fmt.Sprintf("png/%03d.png", i)] = []byte{byte(i)}
		}
		wanted := repo(host, "png/39?.png", "data/", small, large, "empty")
		first := f.mustFetch(wanted)
		revision := map[string]string{hub.HuggingFace: commit, hub.ModelScope: "master"}[host]
		if len(first.Paths) != 13 || first.Revision != revision || first.Location != host+":"+repoID {
			t.Errorf("got %+v", first)
		}
		if !slices.Contains(f.notices, steelyard.Notice{Text: large, Done: 24, Total: 24}) {
			t.Errorf("no progress among %v", f.notices)
		}
		f.forbidRequests()
		os.RemoveAll(filepath.Join(f.cfg.CacheDir, "partial"))
		if again := f.mustFetch(wanted); !slices.Equal(again.Paths, first.Paths) {
			t.Errorf("then got %+v", again)
		}
		if _, err := os.Stat(filepath.Join(f.cfg.CacheDir, "partial")); err == nil {
			t.Error("reading the cache wrote to it")
		}
	}
}

func TestACutAtAnyByteIsResumed(t *testing.T) {
	for _, host := range bothHubs {
		f := newFixture(t)
		for _, name := range []string{small, large} {
			for cut := range len(f.files[name]) {
				var ranges []string
				f.onContent(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					f.mu.Lock()
					if ranges = append(ranges, r.Header.Get("Range")); len(ranges) == 1 {
						w = hubtest.CutAfter(w, cut)
					}
					f.mu.Unlock()
					next.ServeHTTP(w, r)
				})
				f.cfg.CacheDir = t.TempDir()
				f.mustFetch(repo(host, name))
				if cut > 0 && !slices.Equal(ranges, []string{"", fmt.Sprintf("bytes=%d-", cut)}) {
					t.Errorf("%s %s cut at %d: ranges %q", host, name, cut, ranges)
				}
			}
		}
	}
}

func TestPassingFaultsAreSurvived(t *testing.T) {
	status := func(code int) hubtest.Interceptor {
		return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(code) }
	}
	faults := map[string]hubtest.Interceptor{
		"408": status(408), "429": status(429), "500": status(500), "502": status(502), "503": status(503), "504": status(504),
		"a cut after one byte": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			next.ServeHTTP(hubtest.CutAfter(w, 1), r)
		},
		"a range that is ignored": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Header.Get("Range") == "" {
				w = hubtest.CutAfter(w, 5)
			}
			r.Header.Del("Range")
			next.ServeHTTP(w, r)
		},
	}
	for name, fault := range faults {
		for _, host := range bothHubs {
			t.Run(name+" from "+host, func(t *testing.T) {
				f := newFixture(t)
				seen := map[string]int{}
				f.hub.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					f.mu.Lock()
					seen[r.Method+r.RequestURI]++
					n := seen[r.Method+r.RequestURI]
					f.mu.Unlock()
					if n <= 2 {
						fault(w, r, next)
					} else {
						next.ServeHTTP(w, r)
					}
				})
				f.mustFetch(repo(host, small, large))
			})
		}
	}
}

func TestASilentServerIsAskedAgain(t *testing.T) {
	f := newFixture(t)
	f.env["HF_HUB_DOWNLOAD_TIMEOUT"] = "0.5"
	var stalled atomic.Bool
	f.onContent(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if stalled.Swap(true) {
			next.ServeHTTP(w, r)
			return
		}
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	f.mustFetch(repo(hub.HuggingFace, large))
	if !f.noticed("fell silent") {
		t.Errorf("notices: %v", f.notices)
	}
}

func TestTheServersWaitIsHonoured(t *testing.T) {
	for header, value := range map[string]string{"RateLimit": `"api";r=0;t=55`, "Retry-After": "55"} {
		f := newFixture(t)
		f.hub.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set(header, value)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		ctx, cancel := context.WithCancel(t.Context())
		f.cfg.Notify = func(n steelyard.Notice) {
			f.notices = append(f.notices, n)
			cancel()
		}
		_, err := hub.Fetch(ctx, f.cfg, hub.Request{Repos: []hub.Repo{repo(hub.HuggingFace, large)}})
		if !errors.Is(err, context.Canceled) || !f.noticed("trying again in 55s") {
			t.Errorf("%s: %v, %v", header, err, f.notices)
		}
	}
}

func TestALaterRunResumes(t *testing.T) {
	f := newFixture(t)
	f.onContent(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.Header.Del("Range")
		next.ServeHTTP(hubtest.CutAfter(w, 10), r)
	})
	if _, err := f.fetch(repo(hub.HuggingFace, large)); err == nil {
		t.Fatal("a transfer that never gets further succeeded")
	}
	f.onContent(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if got := r.Header.Get("Range"); got != "bytes=10-" {
			t.Errorf("range %q", got)
		}
		next.ServeHTTP(w, r)
	})
	f.mustFetch(repo(hub.HuggingFace, large))
}

func TestABadDownloadIsNeverCached(t *testing.T) {
	for _, host := range bothHubs {
		for _, name := range []string{small, large} {
			for _, extra := range []int{-1, 0, 1} {
				f := newFixture(t)
				f.onContent(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
					fmt.Fprint(w, strings.Repeat("x", len(f.files[name])+extra))
				})
				if _, err := f.fetch(repo(host, name)); err == nil || extra >= 0 && f.cachedFiles() != nil {
					t.Errorf("%s %s %+d: %v; cached %q", host, name, extra, err, f.cachedFiles())
				}
				f.hub.Intercept(nil)
				f.mustFetch(repo(host, name))
			}
		}
	}
}

func TestAFileCutInTheCacheIsFetchedAgain(t *testing.T) {
	f := newFixture(t)
	if err := os.Truncate(f.mustFetch(repo(hub.HuggingFace, large)).Paths[0], 3); err != nil {
		t.Fatal(err)
	}
	f.mustFetch(repo(hub.HuggingFace, large))
}

func TestManyAtOnceDownloadOnce(t *testing.T) {
	f := newFixture(t)
	var transfers atomic.Int32
	f.onContent(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		transfers.Add(1)
		next.ServeHTTP(w, r)
	})
	var jobs sync.WaitGroup
	for range 8 {
		jobs.Go(func() { f.mustFetch(repo(hub.HuggingFace, large)) })
	}
	jobs.Wait()
	if transfers.Load() != 1 {
		t.Errorf("%d transfers", transfers.Load())
	}
}

func TestFile(t *testing.T) {
	f := newFixture(t)
	request := hub.FileRequest{URL: f.hub.CDN + "/" + repoID + "/" + large, SHA256: strings.Repeat("0", 64)}
	if _, err := hub.File(t.Context(), f.cfg, request); err == nil || !strings.Contains(err.Error(), "checksum") || f.cachedFiles() != nil {
		t.Errorf("with a wrong checksum: %v; cached %q", err, f.cachedFiles())
	}
	request.SHA256 = fmt.Sprintf("%X", sha256.Sum256(f.files[large]))
	f.onContent(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(hubtest.CutAfter(w, 1), r)
	})
	for range 2 {
		path, err := hub.File(t.Context(), f.cfg, request)
		if got, _ := os.ReadFile(path); !bytes.Equal(got, f.files[large]) {
			t.Errorf("got %q, %v", got, err)
		}
		f.forbidRequests()
	}
}

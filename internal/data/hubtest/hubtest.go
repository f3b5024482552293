// Package hubtest is a stand-in for Hugging Face and ModelScope, for tests.
//
// As on the real hubs, listings come in pages, and a large file (here, any
// parquet or GGUF file) is served by a second server that the first redirects to.
package hubtest

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// Hub serves every repository as a data set and as a model, on both hubs' routes.
type Hub struct {
	// URL is the endpoint, and CDN is where large files are.
	URL, CDN string

	home      string
	mu        sync.Mutex
	repos     map[string]repo
	renamed   map[string]string
	intercept Interceptor
}

type repo struct {
	commit string
	files  map[string][]byte
}

// Interceptor sees every request to either server, and may pass it on to next.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// New starts a hub that stops with the test.
func New(t testing.TB) *Hub {
	h := &Hub{home: t.TempDir(), repos: map[string]repo{}, renamed: map[string]string{}}
	h.URL, h.CDN = h.start(t, h.route), h.start(t, h.serveCDN)
	// Hugging Face's client tells the CDN from the hub by its host name.
	h.CDN = strings.Replace(h.CDN, "127.0.0.1", "localhost", 1)
	return h
}

func (h *Hub) start(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		intercept := h.intercept
		h.mu.Unlock()
		if intercept == nil {
			handler(w, r)
		} else {
			intercept(w, r, handler)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// Add publishes a repository whose main branch is at the commit.
func (h *Hub) Add(id, commit string, files map[string][]byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.repos[id] = repo{commit, files}
}

// Rename makes Hugging Face's routes redirect from a former name.
func (h *Hub) Rename(from, to string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.renamed[from] = to
}

// Intercept installs faults or checks; nil removes them.
func (h *Hub) Intercept(intercept Interceptor) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.intercept = intercept
}

// Env returns the variables that point a process at this hub, and away from the
// user's own token and Hugging Face cache.
func (h *Hub) Env() []string {
	return []string{
		"HF_ENDPOINT=" + h.URL, "MODELSCOPE_ENDPOINT=" + h.URL, "HF_HOME=" + h.home,
		"HF_HUB_CACHE=" + path.Join(h.home, "hub"), "HF_HUB_OFFLINE=0", "HF_TOKEN=", "MODELSCOPE_API_TOKEN=",
	}
}

// Getenv looks a name up in [Hub.Env].
func (h *Hub) Getenv(name string) string {
	for _, pair := range h.Env() {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

func (h *Hub) route(w http.ResponseWriter, r *http.Request) {
	mux := http.NewServeMux()
	switch {
	case strings.HasPrefix(r.URL.Path, "/api/v1/"):
		mux.HandleFunc("GET /api/v1/datasets/{owner}/{name}/repo/tree", h.withRepo(listModelScope))
		mux.HandleFunc("GET /api/v1/datasets/{owner}/{name}/repo", h.withRepo(h.serveFile))
	case strings.HasPrefix(r.URL.Path, "/api/"):
		mux.HandleFunc("GET /api/{kind}/{owner}/{name}/tree/{revision}", h.withRepo(h.listHuggingFace))
	case strings.HasPrefix(r.URL.Path, "/datasets/"):
		mux.HandleFunc("GET /datasets/{owner}/{name}/resolve/{revision}/{path...}", h.withRepo(h.serveFile))
	default:
		mux.HandleFunc("GET /{owner}/{name}/resolve/{revision}/{path...}", h.withRepo(h.serveFile))
	}
	mux.ServeHTTP(w, r)
}

func (h *Hub) withRepo(serve func(http.ResponseWriter, *http.Request, repo)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		id := r.PathValue("owner") + "/" + r.PathValue("name")
		h.mu.Lock()
		repo, exists := h.repos[id]
		newID := h.renamed[id]
		h.mu.Unlock()
		switch revision := r.PathValue("revision") + r.FormValue("Revision"); {
		case newID != "" && r.PathValue("revision") != "":
			http.Redirect(w, r, strings.Replace(r.RequestURI, id, newID, 1), http.StatusTemporaryRedirect)
		case !exists:
			refuse(w, "RepoNotFound")
		case revision != repo.commit && revision != "main" && revision != "master":
			refuse(w, "RevisionNotFound")
		default:
			serve(w, r, repo)
		}
	}
}

func refuse(w http.ResponseWriter, code string) {
	w.Header().Set("X-Error-Code", code)
	http.Error(w, code, http.StatusNotFound)
}

func isLarge(name string) bool { return path.Ext(name) == ".parquet" || path.Ext(name) == ".gguf" }

func sha256Of(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func gitHashOf(content []byte) string {
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content)))
}

func (r repo) page(start, size int) []string {
	names := slices.Sorted(maps.Keys(r.files))
	return names[min(start, len(names)):min(start+size, len(names))]
}

func (h *Hub) listHuggingFace(w http.ResponseWriter, r *http.Request, repo repo) {
	const pageSize = 50
	start, _ := strconv.Atoi(r.FormValue("cursor"))
	items := []map[string]any{}
	for _, name := range repo.page(start, pageSize) {
		content := repo.files[name]
		item := map[string]any{"type": "file", "path": name, "size": len(content)}
		if isLarge(name) {
			item["oid"] = gitHashOf([]byte("a pointer"))
			item["lfs"] = map[string]any{"oid": sha256Of(content), "size": len(content), "pointerSize": 130}
		} else {
			item["oid"] = gitHashOf(content)
		}
		items = append(items, item)
	}
	if start+pageSize < len(repo.files) {
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?recursive=true&cursor=%d>; rel="next"`, h.URL, r.URL.EscapedPath(), start+pageSize))
	}
	writeJSON(w, items)
}

func listModelScope(w http.ResponseWriter, r *http.Request, repo repo) {
	number, _ := strconv.Atoi(r.FormValue("PageNumber"))
	size, _ := strconv.Atoi(r.FormValue("PageSize"))
	files := []map[string]any{}
	for _, name := range repo.page(max(number-1, 0)*size, size) {
		files = append(files, map[string]any{"Path": name, "Type": "blob", "Size": len(repo.files[name]), "Sha256": sha256Of(repo.files[name])})
	}
	writeJSON(w, map[string]any{"Code": http.StatusOK, "Data": map[string]any{"Files": files}})
}

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // fails only if the client has left
}

func (h *Hub) serveFile(w http.ResponseWriter, r *http.Request, repo repo) {
	name := r.PathValue("path") + r.FormValue("FilePath")
	content, exists := repo.files[name]
	w.Header().Set("X-Repo-Commit", repo.commit)
	switch {
	case !exists:
		refuse(w, "EntryNotFound")
	case isLarge(name):
		w.Header().Set("X-Linked-Etag", strconv.Quote(sha256Of(content)))
		w.Header().Set("X-Linked-Size", strconv.Itoa(len(content)))
		http.Redirect(w, r, h.CDN+"/"+path.Join(r.PathValue("owner"), r.PathValue("name"), name), http.StatusFound)
	default:
		w.Header().Set("Etag", strconv.Quote(gitHashOf(content)))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}
}

func (h *Hub) serveCDN(w http.ResponseWriter, r *http.Request) {
	owner, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	name, file, _ := strings.Cut(rest, "/")
	h.mu.Lock()
	content, exists := h.repos[owner+"/"+name].files[file]
	h.mu.Unlock()
	switch {
	case r.Header.Get("Authorization") != "" || r.Header.Get("Cookie") != "":
		http.Error(w, "credentials reached the CDN", http.StatusBadRequest)
	case !exists:
		http.NotFound(w, r)
	default:
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}
}

// CutAfter returns a writer that drops the connection after n bytes of the body.
func CutAfter(w http.ResponseWriter, n int) http.ResponseWriter { return &cutWriter{w, n} }

type cutWriter struct {
	http.ResponseWriter
	left int
}

func (c *cutWriter) Write(p []byte) (int, error) {
	n, err := c.ResponseWriter.Write(p[:min(len(p), c.left)])
	if c.left -= n; n < len(p) {
		_ = http.NewResponseController(c.ResponseWriter).Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

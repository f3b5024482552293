package container_test

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/container"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

// registry serves one repository, whose tag "latest" each push moves.
type registry struct {
	name    string
	content sync.Map
}

func newRegistry(t *testing.T) *registry {
	r := &registry{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if data, ok := r.content.Load(path.Base(req.URL.Path)); ok {
			w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
			_, _ = w.Write(data.([]byte))
		} else if req.URL.Path != "/v2/" {
			http.NotFound(w, req)
		}
	}))
	t.Cleanup(server.Close)
	host := server.Listener.Addr().String()
	r.name = host + "/env"
	conf := filepath.Join(t.TempDir(), "registries.conf")
	if err := os.WriteFile(conf, fmt.Appendf(nil, "[[registry]]\nlocation = %q\ninsecure = true\n", host), 0o644); err != nil {
		t.Fatal(err)
	}
	t.Setenv("CONTAINERS_REGISTRIES_CONF", conf)
	return r
}

func (r *registry) store(data []byte) (digest, descriptor string) {
	digest = fmt.Sprintf("sha256:%x", sha256.Sum256(data))
	r.content.Store(digest, data)
	return digest, fmt.Sprintf(`"digest": %q, "size": %d`, digest, len(data))
}

// push publishes a new image of one empty file, and returns its name by digest.
func (r *registry) push(t *testing.T) string {
	var layer bytes.Buffer
	files := tar.NewWriter(&layer)
	if files.WriteHeader(&tar.Header{Name: rand.Text()}) != nil || files.Close() != nil {
		t.Fatal("cannot write a layer")
	}
	layerDigest, layerDescriptor := r.store(layer.Bytes())
	_, config := r.store(fmt.Appendf(nil, `{"architecture": %q, "os": "linux", "history": [{}], "rootfs": {"type": "layers", "diff_ids": [%q]}}`,
		runtime.GOARCH, layerDigest))
	manifest := fmt.Appendf(nil, `{"schemaVersion": 2, "config": {"mediaType": "application/vnd.oci.image.config.v1+json", %s},
		"layers": [{"mediaType": "application/vnd.oci.image.layer.v1.tar", %s}]}`, config, layerDescriptor)
	digest, _ := r.store(manifest)
	r.content.Store("latest", manifest)
	return r.name + "@" + digest
}

// podman is the real engine, on a store of images that ends with the test.
type podman struct {
	*testing.T
	engine   container.Engine
	cacheDir string
}

func newPodman(t *testing.T) podman {
	testenv.Gate(t, "container")
	dir := t.TempDir()
	// Podman refuses a long runroot.
	runroot, err := os.MkdirTemp("", "run")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(runroot) })
	conf := filepath.Join(dir, "storage.conf")
	if err := os.WriteFile(conf, fmt.Appendf(nil, "[storage]\ndriver = \"vfs\"\ngraphroot = %q\nrunroot = %q\n", dir+"/store", runroot), 0o644); err != nil {
		t.Fatal(err)
	}
	t.Setenv("CONTAINERS_STORAGE_CONF", conf)
	engine, err := container.Find(t.Context(), "podman")
	if err != nil {
		t.Fatal(err)
	}
	return podman{t, engine, dir}
}

func (p podman) run(args ...string) {
	p.Helper()
	if output, err := exec.Command("podman", args...).CombinedOutput(); err != nil {
		p.Fatalf("podman %s: %v\n%s", args, err, output)
	}
}

func (p podman) resolve(req container.Request) (image container.Image, notices string) {
	p.Helper()
	req.CacheDir, req.Notify = p.cacheDir, func(n steelyard.Notice) { notices += n.Text + "\n" }
	image, err := p.engine.Resolve(p.Context(), req)
	if err != nil {
		p.Fatal(err)
	}
	return image, notices
}

func TestContainerAPushNeverChangesARun(t *testing.T) {
	p, hub := newPodman(t), newRegistry(t)
	firstName, req := hub.push(t), container.Request{Image: hub.name + ":latest"}
	first, _ := p.resolve(req)
	if first.Reference != firstName {
		t.Fatalf("recorded %s, pushed %s", first.Reference, firstName)
	}

	secondName := hub.push(t)
	if image, _ := p.resolve(req); image != first {
		t.Errorf("the push changed the image to %v", image)
	}

	p.run("pull", req.Image)
	req.Held = first.Reference
	if image, notices := p.resolve(req); image != first || !strings.Contains(notices, "is now another image") {
		t.Errorf("after the tag moved here: got %v, with %q", image, notices)
	}

	p.run("rmi", "--all")
	if image, _ := p.resolve(req); image != first {
		t.Errorf("on a machine without the image: got %v", image)
	}

	req.Image = secondName
	if image, notices := p.resolve(req); image.Reference != secondName || !strings.Contains(notices, "continues in") {
		t.Errorf("with another digest named: got %v, with %q", image, notices)
	}

	for want, req := range map[string]container.Request{
		"pull " + hub.name + ":absent": {Image: hub.name + ":absent"},
		"no longer has":                {Image: hub.name + ":latest", Held: "sha256:" + strings.Repeat("0", 64)},
	} {
		t.Setenv("TMPDIR", t.TempDir())
		if _, err := p.engine.Resolve(t.Context(), req); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestContainerARecipeIsBuiltOnlyWhenItMustBe(t *testing.T) {
	p, hub := newPodman(t), newRegistry(t)
	hub.push(t)
	req := container.Request{
		BaseImage: hub.name + ":latest",
		Recipe:    container.Recipe{Dockerfile: "ARG BASE_IMAGE\nFROM ${BASE_IMAGE}\nCOPY packages.txt /\n", Packages: []string{"python=3.10"}},
	}
	last := container.Image{}
	step := func(what string, wantBuild, wantChange bool) string {
		t.Helper()
		image, notices := p.resolve(req)
		if strings.Contains(notices, "Building") != wantBuild || (image != last) != wantChange {
			t.Errorf("%s: got %v after %v, with %q", what, image, last, notices)
		}
		last = image
		return notices
	}
	step("first use", true, true)
	hub.push(t)
	step("a push to the base's tag", false, false)
	req.Rebuild = true
	step("build_locally", true, false)
	req.Rebuild, req.Recipe.Packages = false, []string{"python=3.11"}
	step("another pin", true, true)
	p.run("pull", req.BaseImage)
	req.Held = last.Reference
	step("a resumed run, after a new base was pulled", false, false)
	p.run("rmi", last.ID)
	if notices := step("a resumed run whose image is gone", true, true); !strings.Contains(notices, "no longer has") {
		t.Errorf("the change is silent: %q", notices)
	}
}

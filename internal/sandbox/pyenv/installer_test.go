package pyenv

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
)

func TestMicromambaIsDownloadedOnceAndChecked(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in release is a shell script")
	}
	const release = "#!/bin/sh\necho genuine\n"
	var served atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/"+micromambaVersion+"/micromamba-linux-64" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, served.Load())
	}))
	defer server.Close()
	cfg := Config{CacheDir: t.TempDir(), Getenv: func(name string) string {
		return map[string]string{"STEELYARD_MICROMAMBA_MIRROR": server.URL + "/"}[name]
	}}
	pinned := asset{"linux-64", fmt.Sprintf("%x", sha256.Sum256([]byte(release)))}

	served.Store("#!/bin/sh\necho altered\n")
	if _, err := downloadMicromamba(t.Context(), cfg, pinned); err == nil || !strings.Contains(err.Error(), pinned.sha256) {
		t.Fatalf("an altered file gave %v", err)
	}
	err := filepath.WalkDir(cfg.CacheDir, func(path string, _ os.DirEntry, err error) error {
		if raw, _ := os.ReadFile(path); strings.Contains(string(raw), "altered") {
			t.Errorf("the altered file is kept as %s", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}

	served.Store(release)
	for range 2 {
		tool, err := downloadMicromamba(t.Context(), cfg, pinned)
		if err != nil {
			t.Fatal(err)
		}
		if output, err := exec.Command(tool.path).Output(); string(output) != "genuine\n" {
			t.Fatalf("got %q, %v", output, err)
		}
		server.Close()
	}
}

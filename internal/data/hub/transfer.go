package hub

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// entry is a file and what is known of its content.
type entry struct {
	Path string `json:"path"`
	// Size is negative if unknown.
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256,omitempty"`
	// GitBlob is git's hash, which is all that Hugging Face has for a small file.
	GitBlob string `json:"git_blob,omitempty"`
}

var errCorrupt = errors.New("what arrived is not the expected file")

func (e entry) check(file *os.File, size int64) error {
	if e.Size >= 0 && size != e.Size {
		return fmt.Errorf("%w: it has %d bytes, not %d", errCorrupt, size, e.Size)
	}
	hash, want := sha256.New(), e.SHA256
	if want == "" {
		hash, want = sha1.New(), e.GitBlob
		fmt.Fprintf(hash, "blob %d\x00", size)
	}
	if want == "" {
		return nil
	}
	if _, err := io.Copy(hash, io.NewSectionReader(file, 0, size)); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != want {
		return fmt.Errorf("%w: its checksum is %s, not %s", errCorrupt, got, want)
	}
	return nil
}

// isAt reports whether the file is cached. Its checksum was checked on arrival;
// the size catches a cache that was copied in part.
func (e entry) isAt(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && (e.Size < 0 || info.Size() == e.Size)
}

// hexOfLength returns text in lower case if it is so many hex digits, or else "".
func hexOfLength(text string, length int) string {
	if _, err := hex.DecodeString(text); err != nil || len(text) != length {
		return ""
	}
	return strings.ToLower(text)
}

// transfer is one file on its way into the cache.
type transfer struct {
	*client
	entry
	address, target string
	// seed is a local file that may hold the content already.
	seed string

	partial  *os.File
	size     int64
	furthest int64
	reported time.Time
}

// partialDir keeps unfinished files apart from any name that a hub could list.
const partialDir = "partial"

func (t *transfer) run(ctx context.Context) error {
	if t.isAt(t.target) {
		return nil
	}
	dir := filepath.Join(t.CacheDir, partialDir)
	for _, dir := range []string{dir, filepath.Dir(t.target)} {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return unwritable(err)
		}
	}
	relative, _ := filepath.Rel(t.CacheDir, t.target)
	name := filepath.Join(dir, fmt.Sprintf("%.16x", sha256.Sum256([]byte(relative))))
	lock := flock.New(name+".lock", flock.SetPermissions(0o666))
	defer lock.Close()
	held, err := lock.TryLock()
	if err == nil && !held {
		t.Notify.Infof("waiting for another process to download %s", t.Path)
		_, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		// On a file system without locks, each process downloads for itself.
		name = fmt.Sprintf("%s-%d-%d", name, os.Getpid(), time.Now().UnixNano())
		defer os.Remove(name)
	}
	if t.isAt(t.target) {
		return nil
	}
	if t.partial, err = os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o666); err != nil {
		return unwritable(err)
	}
	if err := errors.Join(t.fill(ctx), t.partial.Sync(), t.partial.Close()); err != nil {
		if t.size == 0 {
			os.Remove(name)
		}
		return err
	}
	return os.Rename(name, t.target)
}

var errUnwritable = errors.New("the cache cannot be written")

func unwritable(err error) error {
	return fmt.Errorf("%w (%w); set STEELYARD_CACHE to a folder with room, or fill the cache first with steelyard fetch", errUnwritable, err)
}

func (t *transfer) fill(ctx context.Context) (err error) {
	if t.size, err = t.partial.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	if t.seed != "" && t.isAt(t.seed) && t.copySeed() == nil {
		return nil
	}
	t.furthest = t.size
	return t.retry(ctx, t.Path, func() error {
		err := t.attempt(ctx)
		if errors.Is(err, errCorrupt) {
			return passing{error: errors.Join(err, t.restart())}
		}
		if fault, ok := errors.AsType[passing](err); ok && t.size > t.furthest {
			t.furthest, fault.progressed = t.size, true
			return fault
		}
		return err
	})
}

func (t *transfer) copySeed() error {
	seed, err := os.Open(t.seed)
	if err != nil {
		return err
	}
	defer seed.Close()
	if err = t.restart(); err == nil {
		t.size, err = io.Copy(t.partial, seed)
	}
	if err == nil {
		err = t.check(t.partial, t.size)
	}
	if err != nil {
		return errors.Join(err, t.restart())
	}
	return nil
}

func (t *transfer) restart() error {
	t.size = 0
	_, err := t.partial.Seek(0, io.SeekStart)
	return errors.Join(err, t.partial.Truncate(0))
}

func (t *transfer) attempt(ctx context.Context) error {
	if t.Size < 0 || t.size < t.Size {
		header := http.Header{}
		if t.size > 0 {
			header.Set("Range", fmt.Sprintf("bytes=%d-", t.size))
		}
		err := t.do(ctx, http.MethodGet, t.address, header, t.receive)
		// Nothing is left to send, so the check tells whether all has arrived.
		if refusal, _ := errors.AsType[statusError](err); err != nil && refusal.status != http.StatusRequestedRangeNotSatisfiable {
			return err
		}
	}
	if err := t.check(t.partial, t.size); err != nil {
		return err
	}
	t.Notify.Progress(t.Path, t.size, t.size)
	return nil
}

func (t *transfer) receive(response *http.Response) error {
	total := response.ContentLength
	if response.StatusCode != http.StatusPartialContent {
		if err := t.restart(); err != nil {
			return unwritable(err)
		}
	} else {
		var first, last int64
		total = -1
		if n, _ := fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/%d", &first, &last, &total); n > 0 && first != t.size {
			return fmt.Errorf("%w: the server resumed at byte %d, not %d", errCorrupt, first, t.size)
		}
	}
	if t.Size >= 0 {
		total = t.Size
	}
	buffer := make([]byte, 256<<10)
	for {
		n, readErr := response.Body.Read(buffer)
		if total >= 0 && t.size+int64(n) > total {
			return fmt.Errorf("%w: it has more than %d bytes", errCorrupt, total)
		}
		written, err := t.partial.Write(buffer[:n])
		if t.size += int64(written); err != nil {
			return unwritable(err)
		}
		if t.size < total && time.Since(t.reported) > 100*time.Millisecond {
			t.reported = time.Now()
			t.Notify.Progress(t.Path, t.size, total)
		}
		switch {
		case readErr == io.EOF && t.size < total:
			return passing{error: fmt.Errorf("the transfer ended at byte %d of %d", t.size, total)}
		case readErr == io.EOF:
			return nil
		case readErr != nil:
			return readErr
		}
	}
}

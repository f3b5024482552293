package store_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/store"
)

var oneTask = store.Task{ID: 1, Benchmark: "b", Epochs: 2, Scorings: []store.Scoring{{ID: 1}}, Current: 1}

func newRun(t *testing.T, dir string, samples int) *store.Writer {
	t.Helper()
	w, err := store.OpenWriter(t.Context(), dir, store.Meta{Model: "m"})
	if err != nil {
		t.Fatal(err)
	}
	w.PutTask(oneTask)
	var keys []int64
	for key := int64(samples); key > 0; key-- {
		w.PutSample(1, key, steelyard.Sample{ID: fmt.Sprint("s", key), Images: []steelyard.Image{{Name: "a.png"}}}, nil)
		keys = append(keys, key)
	}
	w.PutSelection(1, keys)
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	return w
}

func TestRowsComeInTheSelectionsOrderAcrossPages(t *testing.T) {
	const samples = 150
	w := newRun(t, t.TempDir(), samples)
	defer w.Close()
	seen := 0
	for row, err := range w.Rows(t.Context(), store.Query{Task: oneTask, Full: true}) {
		want := store.Key{Sample: int64(samples - seen/2), Epoch: seen%2 + 1}
		if err != nil || row.Key != want || row.Verdict.Cause != store.CauseNotRun {
			t.Fatalf("row %d is %+v (%v), want %+v not run", seen, row, err, want)
		}
		seen++
	}
	if seen != 2*samples {
		t.Errorf("got %d rows", seen)
	}
}

func TestAnyReplyAndImageComeBackExactly(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd name? #1 100%")
	w := newRun(t, dir, 2)
	key, text := store.Key{Sample: 1, Epoch: 1}, "a\x00b\xff'; DROP TABLE run; --"+strings.Repeat("long", 50_000)
	w.PutResponse(key, store.Response{Text: text})
	w.PutImages(1, [][]byte{[]byte("picture")})
	w.PutImages(2, [][]byte{[]byte("picture")})
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}

	run, err := store.Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer run.Close()
	row, err := run.Row(t.Context(), oneTask, key)
	if err != nil || row.Response.Text != text || row.Response.Usage != nil || row.Verdict.Cause != store.CauseNotScored {
		t.Fatalf("the row changed in the store (%v)", err)
	}
	if image, err := row.Sample.Images[0].Read(); err != nil || string(image) != "picture" {
		t.Errorf("got the image %q, %v", image, err)
	}
	if other, _ := run.Row(t.Context(), oneTask, store.Key{Sample: 2, Epoch: 1}); other.Cluster != row.Cluster {
		t.Errorf("samples of one image are in the clusters %s and %s", row.Cluster, other.Cluster)
	}
}

func TestAWriteThatNobodyFlushesStillReachesReaders(t *testing.T) {
	dir := t.TempDir()
	w := newRun(t, dir, 1)
	defer w.Close()
	reader, err := store.Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	w.PutVerdict(1, store.Key{Sample: 1, Epoch: 1}, store.Verdict{Score: steelyard.Score{Outcome: steelyard.Correct}})
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		tally, err := reader.Count(t.Context(), oneTask)
		if tally.Correct == 1 {
			return
		}
		if err != nil || time.Now().After(deadline) {
			t.Fatalf("the reader sees %+v, %v", tally, err)
		}
	}
}

func TestOneWriterAtATime(t *testing.T) {
	dir := t.TempDir()
	first := newRun(t, dir, 1)
	reader, err := store.Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	if _, err := store.OpenWriter(t.Context(), dir, store.Meta{}); err == nil || !strings.Contains(err.Error(), "another process") || !reader.Running() {
		t.Errorf("a second writer got %v, and Running is %v", err, reader.Running())
	}
	if err := first.Close(); err != nil || reader.Running() {
		t.Errorf("after Close (%v), Running is %v", err, reader.Running())
	}
}

func TestWhatIsNoRunIsNamed(t *testing.T) {
	for want, spoil := range map[error]func(path string) error{
		store.ErrNoRun:   os.Remove,
		store.ErrDamaged: func(path string) error { return os.WriteFile(path, []byte(strings.Repeat("text", 2000)), 0o644) },
		store.ErrNewer: func(path string) error {
			db, err := sql.Open("sqlite", path)
			if err == nil {
				defer db.Close()
				_, err = db.Exec(`PRAGMA user_version = 999`)
			}
			return err
		},
	} {
		dir := t.TempDir()
		if err := errors.Join(newRun(t, dir, 1).Close(), spoil(filepath.Join(dir, store.FileName))); err != nil {
			t.Fatal(err)
		}
		if _, err := store.Open(t.Context(), dir); !errors.Is(err, want) || !errors.Is(err, steelyard.ErrInvalid) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

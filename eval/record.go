package eval

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/store"
	"github.com/steelyard-eval/steelyard/internal/version"
)

// settings is the form in which a run stores its Config.
type settings struct {
	Config Config `json:"config"`
	// Benchmarks has the name or path of each task's benchmark.
	Benchmarks []string `json:"benchmarks"`
	// Headers has names only: their values may be secrets.
	Headers []string `json:"headers,omitempty"`
	// SecretURL means that credentials were cut from the server's address.
	SecretURL bool `json:"secret_url,omitempty"`
}

func (a *attempt) settings() settings {
	s := settings{Config: a.config, Headers: slices.Sorted(maps.Keys(a.config.Model.Headers))}
	model := &s.Config.Model
	model.Name = model.portableName()
	for _, address := range []*string{&model.APIURL, &model.BaseURL} {
		if public := withoutSecrets(*address); public != *address {
			*address, s.SecretURL = public, true
		}
	}
	// An attempt that calls no model learns nothing new about the server.
	if a.model == nil && a.earlier != nil {
		before := a.earlier.settings
		model.APIURL, model.BaseURL = before.Config.Model.APIURL, before.Config.Model.BaseURL
		s.Headers, s.SecretURL = before.Headers, before.SecretURL
	}
	for _, task := range a.config.Tasks {
		s.Benchmarks = append(s.Benchmarks, locator(task.Benchmark.Name, absolute(task.Benchmark.Path)))
	}
	return s
}

// locator is what a user would type to name a benchmark.
func locator(name, path string) string {
	if path != "" {
		return path
	}
	return name
}

func (a *attempt) createRun(ctx context.Context) error {
	if a.earlier != nil {
		return nil
	}
	dir := a.config.Out
	if dir == "" {
		var err error
		if dir, err = a.newFolder(); err != nil {
			return steelyard.Invalidf("create a folder for the run: %w; choose another place with --out", err)
		}
	}
	encoded, err := json.Marshal(a.settings())
	if err != nil {
		return steelyard.Invalidf("the settings cannot be stored as JSON: %w", err)
	}
	id := strings.ToLower(rand.Text())
	meta := a.updateMeta(func(meta *store.Meta) {
		meta.ID, meta.Created, meta.Tool = id, a.began.UTC(), "steelyard "+version.Number()
		meta.Model, meta.Settings = a.config.Model.Name, encoded
	})
	writer, err := store.OpenWatchedWriter(ctx, dir, meta, a.config.Notify)
	if err != nil {
		return err
	}
	if stored, err := writer.Meta(ctx); err != nil || stored.ID != id {
		return errors.Join(err, writer.Close(), steelyard.Invalidf("another process has just made a run in %s; run the command again to continue it", dir))
	}
	a.store = writer
	return nil
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9._+-]+`)

func (a *attempt) newFolder() (string, error) {
	var benchmarks []string
	for _, task := range a.config.Tasks {
		benchmarks = append(benchmarks, task.Benchmark.Name)
	}
	model := a.config.Model.Name
	if file, ok := a.config.Model.replayFile(); ok {
		model = "replay-" + strings.TrimSuffix(filepath.Base(file), ".jsonl")
	}
	name := a.began.Format("2006-01-02T15-04-05")
	for _, part := range []string{strings.Join(benchmarks, "+"), model} {
		const longest = 60
		part = unsafeInName.ReplaceAllString(part, "-")
		name += "_" + strings.Trim(part[max(0, len(part)-longest):], "-.")
	}
	if err := os.MkdirAll(a.config.RunsDir, 0o777); err != nil {
		return "", err
	}
	base := filepath.Join(a.config.RunsDir, name)
	for dir, n := base, 2; ; dir, n = fmt.Sprintf("%s_%d", base, n), n+1 {
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

func (a *attempt) updateMeta(change func(*store.Meta)) store.Meta {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.meta)
	return a.meta
}

// recordAttempt makes this attempt's settings the run's.
func (a *attempt) recordAttempt() {
	a.store.PutMeta(a.updateMeta(func(meta *store.Meta) {
		meta.Stopped, meta.Unscored = "", a.config.NoScore
		if a.config.Mode == Rescore {
			return
		}
		if a.earlier != nil && a.earlier.blank {
			meta.Model, meta.Endpoints, meta.Adjustments = a.config.Model.Name, nil, nil
		}
		if encoded, err := json.Marshal(a.settings()); err == nil {
			meta.Settings = encoded
		}
		if price := a.config.Budget.price(); price != nil {
			meta.Price = price
		}
		if meta.Tags == nil {
			meta.Tags = map[string]string{}
		}
		maps.Copy(meta.Tags, a.config.Tags)
		if endpoint := a.model.endpoint(); endpoint != "" && endpoint != last(meta.Endpoints) {
			meta.Endpoints = append(meta.Endpoints, endpoint)
		}
	}))
}

func last(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return list[len(list)-1]
}

// notify passes a notice on. A warning is stored at once, so that no kill loses it.
func (a *attempt) notify(notice steelyard.Notice) {
	const mostKept = 50
	if notice.Warning {
		a.updateMeta(func(meta *store.Meta) {
			if len(meta.Warnings) >= mostKept || slices.Contains(meta.Warnings, notice.Text) {
				return
			}
			meta.Warnings = append(meta.Warnings, notice.Text)
			if a.begun && !a.closing {
				meta.Adjustments = appendNew(meta.Adjustments, a.model.adjustments()...)
				a.store.PutMeta(*meta)
				_ = a.store.Flush() // the run watches for a failure of the store
			}
		})
	}
	if a.config.Notify != nil {
		a.config.Notify(notice)
	}
}

func (a *attempt) infof(format string, args ...any) { a.config.Notify.Infof(format, args...) }

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// finish records how the attempt ended, and closes everything.
func (a *attempt) finish(ctx context.Context, cause error) error {
	adjustments := a.model.adjustments()
	released := a.release()
	a.store.PutMeta(a.updateMeta(func(meta *store.Meta) {
		a.closing = true
		meta.Adjustments = appendNew(meta.Adjustments, adjustments...)
		meta.Elapsed += time.Since(a.began)
		if cause != nil && ctx.Err() != nil {
			meta.Stopped = "interrupted"
		} else if cause != nil {
			meta.Stopped = cause.Error()
		}
	}))
	return errors.Join(released, a.store.Close())
}

// abort ends an attempt that did not begin, leaving no new run behind.
func (a *attempt) abort() error {
	released := a.release()
	switch {
	case a.store == nil:
	case a.earlier == nil:
		a.store.Discard()
	default:
		// A failure of the store is already the attempt's error.
		_ = a.store.Close()
	}
	return released
}

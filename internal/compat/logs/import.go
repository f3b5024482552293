package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/store"
)

const defaultSeed = 42

// ImportRequest names a log, and where its run goes.
type ImportRequest struct {
	Log Log
	// Out is the run's folder. If it is empty, a new one is made under RunsDir.
	Out, RunsDir string
	// Benchmarks are the ones that a log's tasks may turn out to be.
	Benchmarks []steelyard.Benchmark
	// Data maps a benchmark's name to a local copy of its data set. The key ""
	// serves any benchmark.
	Data     map[string]string
	CacheDir string
	Getenv   func(string) string
}

// Imported is the run that a log became.
type Imported struct {
	Dir string
	// Earlier means that the log had been imported before, and nothing was written.
	Earlier bool
	// Partial means that the log was cut or unfinished, or held what a run cannot.
	Partial  bool
	Warnings []string
}

// importer is what the tasks of one import share.
type importer struct {
	req   ImportRequest
	model string
	w     *store.Writer
	notes *findings
	// lastKey is the run's highest sample key, and records counts those read.
	lastKey, records int64
}

// Import makes a run from a log. It uses no network and runs no answer. The run
// appears whole or not at all.
func Import(ctx context.Context, req ImportRequest) (Imported, error) {
	file, err := os.Open(req.Log.Path)
	if err != nil {
		return Imported{}, steelyard.Invalidf("%w", err)
	}
	defer file.Close()
	notes := &findings{places: map[string]string{}, counts: map[string]int{}}
	log, err := read(req.Log, file, notes)
	if err != nil {
		return Imported{}, err
	}

	result := Imported{Dir: store.Folder(req.Out)}
	if req.Out == "" {
		result.Dir = filepath.Join(req.RunsDir, fmt.Sprintf("%s_%s_%s_%s", log.meta.Created.Format("2006-01-02T15-04-05"),
			modelLabel(log.tasks[0].task.Benchmark), modelLabel(log.meta.Model), log.meta.ID[:6]))
	}
	if store.Holds(result.Dir) {
		if req.Out != "" {
			return Imported{}, steelyard.Invalidf("%s holds a run already; choose another --out", result.Dir)
		}
		result.Earlier = true
		return result, nil
	}
	err = build(ctx, result.Dir, log.meta, func(w *store.Writer) error {
		shared := &importer{req: req, model: log.meta.Model, w: w, notes: notes}
		for i, t := range log.tasks {
			t.task.ID, t.task.Scoring().Created = i+1, cmp.Or(t.task.Scoring().Created, log.meta.Created)
			if err := (&taskImporter{sourceTask: t, importer: shared}).run(ctx); err != nil {
				return err
			}
		}
		if shared.records == 0 {
			return steelyard.Invalidf("%s holds no whole sample: it is damaged, or was written without its samples\n  %s",
				req.Log.Path, strings.Join(notes.lines(), "\n  "))
		}
		result.Partial, result.Warnings = notes.lost, notes.lines()
		log.meta.Warnings = result.Warnings
		w.PutMeta(log.meta)
		return nil
	})
	return result, err
}

func read(log Log, file *os.File, notes *findings) (s *source, err error) {
	if log.Model != "" {
		s, err = readEvalscope(log, notes)
	} else {
		s, err = readInspect(file, notes)
	}
	if err != nil {
		return nil, err
	}
	s.meta.ID = store.Hash([]byte(s.meta.ID + s.meta.Model))
	s.meta.ImportedFrom, _ = filepath.Abs(log.Path)
	if info, err := file.Stat(); err == nil && s.meta.Created.IsZero() {
		s.meta.Created = info.ModTime()
	}
	return s, nil
}

// build writes a run aside, and moves it into dir once it is whole.
func build(ctx context.Context, dir string, meta store.Meta, fill func(*store.Writer) error) error {
	_, absent := os.Stat(dir)
	aside := filepath.Join(dir, fmt.Sprintf(".importing-%d", os.Getpid()))
	w, err := store.OpenWriter(ctx, aside, meta)
	if err == nil {
		err = errors.Join(fill(w), w.Close())
	}
	if err == nil {
		err = os.Rename(filepath.Join(aside, store.FileName), filepath.Join(dir, store.FileName))
	}
	os.RemoveAll(aside)
	if err != nil && absent != nil {
		os.Remove(dir)
	}
	return err
}

func tooManySamples(path string) error {
	return steelyard.Invalidf("%s is past the limits for a log: %d samples, %d epochs, and %d of the two multiplied",
		path, maxSamples, maxEpochs, maxRows)
}

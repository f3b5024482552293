package viewer

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/steelyard-eval/steelyard/internal/report"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// library finds runs by name, and remembers each one's summary until its file
// changes. It keeps no run open, so a run can be moved or deleted meanwhile.
type library struct {
	root string

	mu      sync.Mutex
	shelves map[string]*shelf
}

// shelf holds what has been read of one run.
type shelf struct {
	name, dir string

	mu        sync.Mutex
	stamp     stamp
	summaries map[string]report.Summary // by the choice of scoring
	// The latest search is kept for paging and stepping through its results.
	searched search
	found    map[store.Key]bool
	// copies holds the run as judged under other rules, by those rules.
	copies map[string]*shelf
}

type stamp struct {
	size, modified int64
	running        bool
}

type search struct {
	task, scoring int
	text          string
}

func newLibrary(root string) *library { return &library{root: store.Folder(root)} }

// scan looks at the disk. A request's names are only ever looked up in its
// result, and never become paths.
func (l *library) scan() []*shelf {
	dirs := store.Find(l.root)
	l.mu.Lock()
	defer l.mu.Unlock()
	shelves, byName := make([]*shelf, len(dirs)), map[string]*shelf{}
	for i, dir := range dirs {
		name, err := filepath.Rel(l.root, dir)
		if err != nil || name == "." {
			name = folderName(dir)
		}
		name = filepath.ToSlash(name)
		if shelves[i] = l.shelves[name]; shelves[i] == nil {
			shelves[i] = &shelf{name: name, dir: dir}
		}
		byName[name] = shelves[i]
	}
	l.shelves = byName
	return shelves
}

func folderName(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return filepath.Base(dir)
}

func (l *library) find(name string) (*shelf, error) {
	l.mu.Lock()
	known := l.shelves[name]
	l.mu.Unlock()
	if known != nil && store.Holds(known.dir) {
		return known, nil
	}
	for _, s := range l.scan() {
		if s.name == name {
			return s, nil
		}
	}
	return nil, notFound(fmt.Sprintf("There is no run %q in %s.", name, l.root))
}

// openRun is a run and its summary, for the length of a request.
type openRun struct {
	*store.Run
	shelf   *shelf
	summary report.Summary
}

func (l *library) open(ctx context.Context, name, scoring string) (*openRun, error) {
	s, err := l.find(name)
	if err != nil {
		return nil, err
	}
	return s.open(ctx, scoring)
}

func (s *shelf) open(ctx context.Context, scoring string) (*openRun, error) {
	run, err := store.Open(ctx, s.dir)
	if err != nil {
		return nil, err
	}
	summary, err := s.summarize(ctx, run, scoring)
	if err != nil {
		run.Close()
		return nil, err
	}
	return &openRun{run, s, summary}, nil
}

func (s *shelf) summarize(ctx context.Context, run *store.Run, scoring string) (report.Summary, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	running := run.Running()
	info, err := os.Stat(filepath.Join(s.dir, store.FileName))
	if err != nil {
		return report.Summary{}, err
	}
	if now := (stamp{info.Size(), info.ModTime().UnixNano(), running}); now != s.stamp {
		s.stamp, s.summaries, s.searched, s.copies = now, map[string]report.Summary{}, search{}, map[string]*shelf{}
	}
	summary, known := s.summaries[scoring]
	if !known {
		if summary, err = report.SummarizeScoring(ctx, run, scoring); err != nil {
			return report.Summary{}, err
		}
		s.summaries[scoring] = summary
	}
	return summary, nil
}

func (r *openRun) search(ctx context.Context, task store.Task, text string) (map[store.Key]bool, error) {
	s := r.shelf
	s.mu.Lock()
	defer s.mu.Unlock()
	if wanted := (search{task.ID, task.Current, text}); wanted != s.searched {
		found, err := r.Search(ctx, task, text)
		if err != nil {
			return nil, err
		}
		s.searched, s.found = wanted, found
	}
	return s.found, nil
}

func (l *library) image(ctx context.Context, name, digest string) ([]byte, error) {
	s, err := l.find(name)
	if err != nil {
		return nil, err
	}
	run, err := store.Open(ctx, s.dir)
	if err != nil {
		return nil, err
	}
	defer run.Close()
	return run.Image(ctx, digest)
}

// listed is a run's summary, or why there is none.
type listed struct {
	Name    string
	Summary report.Summary
	Problem error
}

func (l *library) all(ctx context.Context) []listed {
	shelves := l.scan()
	runs := make([]listed, len(shelves))
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, s := range shelves {
		readers.Go(func() error {
			run, err := s.open(ctx, "")
			if runs[i] = (listed{Name: s.name, Problem: err}); err == nil {
				runs[i].Summary = run.summary
				run.Close()
			}
			return nil
		})
	}
	_ = readers.Wait() // each problem is in its own entry
	return runs
}

// Package logs reads and writes the logs of Inspect and evalscope.
package logs

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/steelyard-eval/steelyard"
)

// searchDepth is how many levels of folders are searched for logs.
const searchDepth = 4

// Inspect lists a .json file as a log only if its name starts with a time.
var jsonLogName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d[:-]\d\d[:-]\d\d.*\.(?i:json)$`)
})

// Log is one model's results in another tool's format. It imports as one run.
type Log struct {
	// Path is an Inspect log, or an evalscope output folder.
	Path string
	// Model is the folder of one model's files within evalscope's output.
	Model string
}

// LooksLikeLogs reports whether dir is, or holds, something that can be imported.
func LooksLikeLogs(dir string) bool {
	found := false
	search(dir, func(Log) bool {
		found = true
		return false
	})
	return found
}

// Find returns the log that path names, or all the logs under it.
func Find(path string) ([]Log, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, steelyard.Invalidf("import: %w", err)
	}
	if !info.IsDir() {
		return []Log{{Path: path}}, nil
	}
	var logs []Log
	search(path, func(log Log) bool {
		logs = append(logs, log)
		return true
	})
	if logs == nil {
		return nil, steelyard.Invalidf("%s holds no log within %d levels of folders; name an Inspect log (.eval or .json), "+
			"or an evalscope output folder (it holds predictions/ and reviews/)", path, searchDepth)
	}
	return logs, nil
}

func search(root string, yield func(Log) bool) {
	// A trailing separator makes the walk enter a root that is a symbolic link.
	start := root
	if info, err := os.Stat(root); err == nil && info.IsDir() {
		start += string(filepath.Separator)
	}
	_ = filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fs.SkipDir
		}
		relative, _ := filepath.Rel(root, path)
		hidden := relative != "." && strings.HasPrefix(entry.Name(), ".")
		var logs []Log
		switch {
		case hidden:
		case entry.IsDir():
			logs = evalscopeLogs(filepath.Clean(path))
		case strings.EqualFold(filepath.Ext(path), ".eval"), jsonLogName().MatchString(entry.Name()):
			logs = []Log{{Path: path}}
		}
		for _, log := range logs {
			if !yield(log) {
				return fs.SkipAll
			}
		}
		if entry.IsDir() && (hidden || logs != nil || strings.Count(relative, string(filepath.Separator)) >= searchDepth-1) {
			return fs.SkipDir
		}
		return nil
	})
}

// evalscopeLogs returns a log for each model that has results in an output folder.
func evalscopeLogs(dir string) []Log {
	var logs []Log
	seen := map[string]bool{}
	for _, stage := range []string{predictionsDir, reviewsDir} {
		models, _ := os.ReadDir(filepath.Join(dir, stage))
		for _, model := range models {
			if !seen[model.Name()] && len(filesIn(filepath.Join(dir, stage, model.Name()), ".jsonl")) > 0 {
				seen[model.Name()] = true
				logs = append(logs, Log{Path: dir, Model: model.Name()})
			}
		}
	}
	return logs
}

// filesIn returns the names, without the extension, of a folder's files of one kind.
func filesIn(dir, extension string) []string {
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), extension); ok && !strings.HasPrefix(name, ".") {
			names = append(names, name)
		}
	}
	return names
}

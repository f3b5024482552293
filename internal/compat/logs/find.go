// Package logs reads and writes the logs of Inspect and evalscope.
package logs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// searchDepth is how many levels of folders are searched for logs.
const searchDepth = 4

// Inspect lists a .json file as a log only if its name starts with a time.
var logName = regexp.MustCompile(`\.(?i:eval)$|^\d{4}-\d\d-\d\dT\d\d[:-]\d\d[:-]\d\d.*\.(?i:json)$`)

// Log is one model's results in another tool's format. It imports as one run.
type Log struct {
	// Path is an Inspect log, or an evalscope output folder.
	Path string
	// Model is the folder of one model's files within evalscope's output.
	Model string
}

// folder returns where evalscope keeps the model's files of one stage.
func (l Log) folder(stage string) string { return filepath.Join(l.Path, stage, l.Model) }

// LooksLikeLogs reports whether path is, or holds, something that can be imported.
func LooksLikeLogs(path string) bool {
	info, err := os.Stat(path)
	return err == nil && search(path, info.IsDir(), searchDepth) != nil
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
	logs := search(path, true, searchDepth)
	if logs == nil {
		return nil, steelyard.Invalidf("%s holds no log within %d levels of folders; name an Inspect log (.eval or .json), "+
			"or an evalscope output folder (it holds predictions/ and reviews/)", path, searchDepth)
	}
	return logs, nil
}

func search(path string, isDir bool, depth int) []Log {
	if !isDir && logName.MatchString(filepath.Base(path)) {
		return []Log{{Path: path}}
	} else if !isDir {
		return nil
	}
	logs := evalscopeLogs(filepath.Clean(path))
	if logs != nil || depth == 0 {
		return logs
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			logs = append(logs, search(filepath.Join(path, entry.Name()), entry.IsDir(), depth-1)...)
		}
	}
	return logs
}

// evalscopeLogs returns a log for each model that has results in an output folder.
func evalscopeLogs(dir string) []Log {
	var logs []Log
	for _, stage := range []string{predictionsDir, reviewsDir} {
		models, _ := os.ReadDir(filepath.Join(dir, stage))
		for _, model := range models {
			log := Log{Path: dir, Model: model.Name()}
			if !slices.Contains(logs, log) && len(filesIn(log.folder(stage), ".jsonl")) > 0 {
				logs = append(logs, log)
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

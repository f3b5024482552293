package report

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// datedFolder matches the name that eval makes up for a run, which says less than its model's.
var datedFolder = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d`)

// shortNames calls each side by its folder or its model, and by as much of its path as tells it from the others.
func shortNames(sides []Side) []string {
	choices := make([][]string, len(sides)) // each side's, from the shortest
	for i, side := range sides {
		path, err := filepath.Abs(side.Run)
		if err != nil {
			path = side.Run
		}
		if datedFolder.MatchString(filepath.Base(path)) {
			choices[i] = append(choices[i], withoutFolders(side.Model))
		}
		parts := strings.Split(filepath.ToSlash(path), "/")
		for first := range slices.Backward(parts) {
			choices[i] = append(choices[i], strings.Join(parts[first:], "/"))
		}
	}
	for {
		names, counts := make([]string, len(sides)), map[string]int{}
		for i := range choices {
			names[i] = choices[i][0]
			counts[names[i]]++
		}
		settled := true
		for i, name := range names {
			if counts[name] > 1 && len(choices[i]) > 1 {
				choices[i], settled = choices[i][1:], false
			}
		}
		if settled {
			return names
		}
	}
}

// ShortModel is the run's model, without the folders of a file.
func (r *GridRun) ShortModel() string { return withoutFolders(r.Model) }

// NamesItsModel reports whether the run's name is its model's, as eval writes that for a folder.
func (r *GridRun) NamesItsModel() bool {
	letters := func(name string) string {
		return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "")
	}
	model := r.ShortModel()
	return r.Name == model || letters(r.Name) == letters(strings.TrimSuffix(strings.TrimPrefix(model, "replay:"), ".jsonl"))
}

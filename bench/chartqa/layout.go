package chartqa

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/dataset"
)

// layout names the columns of one publisher's copy of the data.
type layout struct {
	question, answer, image string
	// subset is empty where each subset has a file of its own.
	subset string
}

var layouts = [...]layout{
	{question: "question", answer: "answer", image: "image", subset: "type"},         // lmms-lab
	{question: "query", answer: "label", image: "image", subset: "human_or_machine"}, // HuggingFaceM4
	{question: "query", answer: "label", image: "imgname"},                           // the authors
}

// findSplit returns the files of a split. The path is one of them, or a folder
// that holds the split as a hub or the authors' repository does.
func findSplit(path, split string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, steelyard.Invalidf("no data at %s: %w", path, errors.Unwrap(err))
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	for _, below := range []string{".", "data", split, filepath.Join("ChartQA Dataset", split)} {
		dir := filepath.Join(path, below)
		entries, _ := os.ReadDir(dir) // most of these folders will not exist
		var shards []string
		for _, entry := range entries {
			switch name := strings.ToLower(entry.Name()); {
			case name == split+"_human.json" || name == split+"_augmented.json":
				return []string{filepath.Join(dir, split+"_human.json"), filepath.Join(dir, split+"_augmented.json")}, nil
			case strings.HasPrefix(name, split) && strings.HasSuffix(name, ".parquet"):
				shards = append(shards, filepath.Join(dir, entry.Name()))
			}
		}
		if shards != nil {
			return shards, nil
		}
	}
	return nil, steelyard.Invalidf("%[1]s holds no %[2]s split of ChartQA; name a file, or a folder with %[2]s*.parquet, "+
		"or one with %[2]s_human.json, %[2]s_augmented.json and png/", path, split)
}

// split is the open files of a split, in order.
type split []splitFile

type splitFile struct {
	table  *dataset.Table
	layout layout
	// subsetOfAll is set if the file's name gives the subset.
	subsetOfAll string
}

// openSplit reads the rows' subsets only if withSubsets is set.
func openSplit(ctx context.Context, paths []string, withSubsets bool) (split, error) {
	var files split
	for _, path := range paths {
		file, err := openFile(ctx, path, withSubsets)
		if err != nil {
			return nil, errors.Join(err, files.close())
		}
		files = append(files, file)
	}
	return files, nil
}

func openFile(ctx context.Context, path string, withSubsets bool) (splitFile, error) {
	for _, l := range layouts {
		file := splitFile{layout: l}
		req := dataset.OpenRequest{Paths: []string{path}, Required: []string{l.question, l.answer, l.image}, Numeric: []string{l.answer}}
		if charts := filepath.Join(filepath.Dir(path), "png"); l.subset == "" && isFolder(charts) {
			req.ImageDir = charts
		}
		switch {
		case !withSubsets:
			file.layout.subset = ""
		case l.subset != "":
			req.Required = append(req.Required, l.subset)
		default:
			if file.subsetOfAll = subsetNamed(filepath.Base(path)); file.subsetOfAll == "" {
				continue
			}
		}
		var err error
		if file.table, err = dataset.Open(ctx, req); err == nil {
			return file, nil
		}
	}
	return splitFile{}, whyUnreadable(ctx, path, withSubsets)
}

// whyUnreadable tells a damaged file from one of another shape.
func whyUnreadable(ctx context.Context, path string, withSubsets bool) error {
	table, err := dataset.Open(ctx, dataset.OpenRequest{Paths: []string{path}})
	if err != nil {
		return err
	}
	defer table.Close()
	expected := "question, answer and image; or query, label and image or imgname"
	if withSubsets {
		expected = "type, question, answer and image; or human_or_machine, query, label and image; " +
			"or imgname, query and label in test_human.json and test_augmented.json. For charts of your own, write a YAML file with extends: chartqa"
	}
	return steelyard.Invalidf("%s is in none of ChartQA's layouts: its columns are %.200q, and expected are %s",
		path, strings.Join(table.Columns(), ", "), expected)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// subsetNamed reads a subset from a file's name or a column; "" if it names none.
func subsetNamed(text string) string {
	switch text = strings.ToLower(strings.TrimSpace(text)); {
	case text == "0" || strings.Contains(text, "human"):
		return humanSubset
	case text == "1" || text == "machine" || strings.Contains(text, "augmented"):
		return augmentedSubset
	default:
		return ""
	}
}

// humanRows is where augmented_test starts in the test split.
const humanRows = 1250

func (s split) samples(yield func(steelyard.Sample, error) bool) {
	// A sample's id is its row in the whole split, even if one file is read alone.
	id, empty := 0, true
	if s[0].subsetOfAll == augmentedSubset {
		id = humanRows
	}
	for _, file := range s {
		for row, err := range file.table.Rows() {
			var sample steelyard.Sample
			if err == nil {
				sample, err = file.sample(row, id)
			}
			if !yield(sample, err) || err != nil {
				return
			}
			id, empty = id+1, false
		}
	}
	if empty {
		yield(steelyard.Sample{}, steelyard.Invalidf("ChartQA's data names its columns but has no rows; check eval.Task.Data"))
	}
}

func (f splitFile) sample(row *dataset.Row, id int) (steelyard.Sample, error) {
	sample := steelyard.Sample{ID: strconv.Itoa(id), Subset: f.subsetOfAll, Question: row.Text(f.layout.question), Images: row.Images(f.layout.image)}
	// No reply could match a label with stray spaces. The published ones have none.
	labels := row.List(f.layout.answer)
	if len(labels) == 1 {
		// HuggingFaceM4's list, saved as CSV. A label such as [2014, 2016] is one answer.
		if listed, quoted := dataset.SplitCell(labels[0]); quoted {
			labels = listed
		}
	}
	for i, label := range labels {
		if i == 0 {
			sample.Target = pyStrip(label)
		} else {
			sample.AlsoAccepted = append(sample.AlsoAccepted, pyStrip(label))
		}
	}
	if len(sample.Images) == 1 {
		sample.Cluster = sample.Images[0].Name
	}
	if f.layout.subset != "" {
		named := row.Text(f.layout.subset)
		if sample.Subset = subsetNamed(named); sample.Subset == "" && row.Err() == nil {
			return steelyard.Sample{}, fmt.Errorf("%s: %w", row.Where(), steelyard.Unknown("subset", named, []string{humanSubset, augmentedSubset}))
		}
	}
	sample.Groups = map[string]string{"subset": sample.Subset}
	return sample, row.Err()
}

func (s split) close() error {
	var errs []error
	for _, file := range s {
		errs = append(errs, file.table.Close())
	}
	return errors.Join(errs...)
}

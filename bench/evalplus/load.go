package evalplus

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/dataset"
)

// The keys of a sample's Metadata, which are also the data's columns. The inputs are JSON.
const (
	entryPointKey = "entry_point"
	baseInputKey  = "base_input"
	plusInputKey  = "plus_input"
	toleranceKey  = "atol"
)

func (e edition) load(ctx context.Context, req steelyard.ConfigureRequest) (steelyard.Data, error) {
	path, source, err := e.locate(ctx, req)
	if err != nil {
		return steelyard.Data{}, err
	}
	table, err := dataset.Open(ctx, dataset.OpenRequest{
		Paths: []string{path}, Required: []string{"task_id", "prompt", "canonical_solution", entryPointKey, baseInputKey, plusInputKey},
	})
	if err != nil {
		return steelyard.Data{}, err
	}
	source.Digest, err = dataset.Verify(ctx, dataset.VerifyRequest{Samples: tasks(table), Want: e.tasksDigest, Name: e.title, Notify: req.Notify})
	if err != nil {
		table.Close()
		return steelyard.Data{}, err
	}
	return steelyard.Data{Samples: tasks(table), Source: source, Close: table.Close}, nil
}

func (e edition) locate(ctx context.Context, req steelyard.ConfigureRequest) (string, steelyard.Source, error) {
	release := e.file + "-" + e.version
	if req.DataPath == "" {
		path, err := dataset.Download(ctx, dataset.DownloadRequest{
			URL:    fmt.Sprintf("https://raw.githubusercontent.com/%s/%s/%s.jsonl.gz", e.repository, e.commit, e.file),
			SHA256: e.fileSHA256, Name: release + ".jsonl.gz", Settings: req,
		})
		return path, steelyard.Source{Location: "github.com/" + e.repository, Revision: e.version}, err
	}
	source := steelyard.Source{Location: req.DataPath}
	if info, err := os.Stat(req.DataPath); err != nil || !info.IsDir() {
		return req.DataPath, source, nil //nolint:nilerr // opening it names the fault
	}
	// As evalplus caches it, and as its makers publish it.
	names := []string{release + ".jsonl.gz", release + ".jsonl", e.file + ".jsonl.gz", e.file + ".jsonl"}
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(req.DataPath, name)); err == nil {
			return filepath.Join(req.DataPath, name), source, nil
		}
	}
	return "", source, steelyard.Invalidf("%s holds none of %s; give eval.Task.Data the file of tasks itself", req.DataPath, strings.Join(names, ", "))
}

func tasks(table *dataset.Table) iter.Seq2[steelyard.Sample, error] {
	return func(yield func(steelyard.Sample, error) bool) {
		for row, err := range table.Rows() {
			var sample steelyard.Sample
			if err == nil {
				sample, err = task(row)
			}
			if !yield(sample, err) || err != nil {
				return
			}
		}
	}
}

func task(row *dataset.Row) (steelyard.Sample, error) {
	prompt := row.Text("prompt")
	sample := steelyard.Sample{
		ID: row.Text("task_id"), Question: prompt, Target: prompt + row.Text("canonical_solution"),
		Metadata: map[string]string{
			entryPointKey: row.Text(entryPointKey), toleranceKey: cmp.Or(row.Text(toleranceKey), "0"),
			baseInputKey: row.JSON(baseInputKey), plusInputKey: row.JSON(plusInputKey), "language": "python",
		},
	}
	return sample, row.Err()
}

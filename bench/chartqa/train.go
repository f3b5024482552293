package chartqa

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/dataset"
)

// trainRepo names the first of the train split's three files, which is plenty.
func trainRepo() dataset.Repo {
	return dataset.Repo{
		Hub: dataset.HuggingFace, ID: "HuggingFaceM4/ChartQA", Revision: "b605b6e08b57faf4359aeb2fe6a3ca595f99b6c5",
		Files: []string{"data/train-00000-of-*.parquet"},
	}
}

// loadTrain opens the split that few-shot examples are drawn from.
func loadTrain(ctx context.Context, req steelyard.ConfigureRequest, path string) (steelyard.Data, error) {
	paths, err := findTrain(ctx, req, path)
	if err != nil {
		return steelyard.Data{}, err
	}
	split, err := openSplit(ctx, paths, false)
	if err != nil {
		return steelyard.Data{}, err
	}
	return steelyard.Data{Samples: split.samples, Source: steelyard.Source{Location: paths[0]}, Close: split.close}, nil
}

// findTrain looks where the user said, else near the test split, else on the hub.
func findTrain(ctx context.Context, req steelyard.ConfigureRequest, path string) ([]string, error) {
	if path != "" {
		paths, err := findSplit(path, "train")
		if err == nil && isTestFile(paths[0], req.DataPath) {
			return nil, steelyard.Invalidf("few_shot_data is the test data, so the prompt would give answers away; name other examples")
		}
		return paths, err
	}
	if req.DataPath != "" {
		for _, dir := range []string{req.DataPath, filepath.Join(req.DataPath, "..")} {
			if paths, err := findSplit(dir, "train"); err == nil && isFolder(dir) {
				return paths, nil
			}
		}
	}
	if req.Hub == dataset.ModelScope {
		return nil, steelyard.Invalidf("few-shot examples come from Hugging Face, not ModelScope; name a copy with eval.Task.Params few_shot_data=PATH")
	}
	fetched, err := dataset.Fetch(ctx, dataset.FetchRequest{Repos: []dataset.Repo{trainRepo()}, Settings: req})
	if err != nil {
		return nil, fmt.Errorf("get the train split (eval.Task.Params few_shot_data=PATH names a local copy): %w", err)
	}
	return fetched.Paths, nil
}

func isTestFile(path, dataPath string) bool {
	file, err := os.Stat(path)
	testPaths, _ := findSplit(dataPath, "test") // loading the test split reports its faults
	for _, testPath := range testPaths {
		if test, testErr := os.Stat(testPath); err == nil && testErr == nil && os.SameFile(file, test) {
			return true
		}
	}
	return false
}

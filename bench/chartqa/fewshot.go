package chartqa

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/dataset"
)

// mostShots bounds the charts that every request carries.
const mostShots = 64

// trainRepo names the first of the train split's three files, which is plenty.
func trainRepo() dataset.Repo {
	return dataset.Repo{
		Hub: dataset.HuggingFace, ID: "HuggingFaceM4/ChartQA", Revision: "b605b6e08b57faf4359aeb2fe6a3ca595f99b6c5",
		Files: []string{"data/train-00000-of-*.parquet"},
	}
}

func checkFewShot(params steelyard.Params) error {
	switch shots := params.Count("few_shot_num"); {
	case shots > mostShots:
		return steelyard.Invalidf("few_shot_num is %d, and the limit is %d", shots, mostShots)
	case shots == 0 && (params.Bool("few_shot_random") || params["few_shot_data"] != ""):
		return steelyard.Invalidf("few_shot_random and few_shot_data have no effect while few_shot_num is 0; add -T few_shot_num=3, say")
	}
	return nil
}

// loadExamples returns the worked examples, with their charts in memory.
func loadExamples(ctx context.Context, req steelyard.ConfigureRequest) ([]steelyard.Sample, error) {
	paths, err := findTrain(ctx, req)
	if err != nil {
		return nil, err
	}
	split, err := openSplit(ctx, paths, false)
	if err != nil {
		return nil, err
	}
	defer split.close()

	shots := req.Params.Count("few_shot_num")
	random := rand.New(rand.NewPCG(uint64(req.Seed), 0))
	var examples []steelyard.Sample
	seen := 0
	for sample, err := range split.samples {
		if err != nil {
			return nil, err
		}
		if seen++; seen <= shots {
			examples = append(examples, sample)
		} else if at := random.IntN(seen); at < shots { // reservoir sampling
			examples[at] = sample
		}
		if seen == shots && !req.Params.Bool("few_shot_random") {
			break
		}
	}
	if seen < shots {
		return nil, steelyard.Invalidf("few_shot_num is %d, but %s has only %d examples", shots, paths[0], seen)
	}
	for _, example := range examples {
		for i, image := range example.Images {
			chart, err := image.Read()
			if err != nil {
				return nil, steelyard.Invalidf("few-shot example %s: %w", example.ID, err)
			}
			example.Images[i].Read = func() ([]byte, error) { return chart, nil }
		}
	}
	return examples, nil
}

// findTrain looks where the user said, else near the test split, else on the hub.
func findTrain(ctx context.Context, req steelyard.ConfigureRequest) ([]string, error) {
	if path := req.Params["few_shot_data"]; path != "" {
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
		return nil, steelyard.Invalidf("few-shot examples come from Hugging Face, not ModelScope; name a copy with -T few_shot_data=PATH")
	}
	fetched, err := dataset.Fetch(ctx, dataset.FetchRequest{Repos: []dataset.Repo{trainRepo()}, Settings: req})
	if err != nil {
		return nil, fmt.Errorf("get few-shot examples (-T few_shot_data=PATH names a local copy): %w", err)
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

package chartqa

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/dataset"
)

const (
	repository   = "lmms-lab/ChartQA"
	testRevision = "9e63b7df1592a1c2158e735cc1725454aef0d6d9"
	// testDigest covers the 2,500 questions, labels and subsets, in order.
	testDigest = "sha256:415acd256e508af8f5f4a823d6c8eff29926576501e4c7fac14f47514719c500"
)

// testRepos hold the test split. Hugging Face's repository was renamed, and
// caches and mirrors may know it by either name. ModelScope's has no known
// commit, so testDigest is what pins it.
func testRepos() []dataset.Repo {
	files := []string{"data/test-00000-of-00001.parquet"}
	return []dataset.Repo{
		{Hub: dataset.HuggingFace, ID: "lmms-lab-encoder/ChartQA", Revision: testRevision, Files: files},
		{Hub: dataset.ModelScope, ID: repository, Files: files},
		{Hub: dataset.HuggingFace, ID: repository, Revision: testRevision, Files: files},
	}
}

func loadTest(ctx context.Context, req steelyard.ConfigureRequest) (steelyard.Data, error) {
	paths, source, err := findTest(ctx, req)
	if err != nil {
		return steelyard.Data{}, err
	}
	split, err := openSplit(ctx, paths, true)
	if err != nil {
		return steelyard.Data{}, err
	}
	source.Digest, err = dataset.Verify(ctx, dataset.VerifyRequest{Name: "ChartQA", Samples: split.samples, Want: testDigest, Notify: req.Notify})
	if err != nil {
		return steelyard.Data{}, errors.Join(err, split.close())
	}
	return steelyard.Data{Samples: inSubsets(split.samples, req.Params.List("subset_list")), Source: source, Close: split.close}, nil
}

func findTest(ctx context.Context, req steelyard.ConfigureRequest) ([]string, steelyard.Source, error) {
	if req.DataPath != "" {
		paths, err := findSplit(req.DataPath, "test")
		return paths, steelyard.Source{Location: req.DataPath}, err
	}
	fetched, err := dataset.Fetch(ctx, dataset.FetchRequest{Repos: testRepos(), Settings: req})
	return fetched.Paths, fetched.Source, err
}

func inSubsets(samples iter.Seq2[steelyard.Sample, error], subsets []string) iter.Seq2[steelyard.Sample, error] {
	return func(yield func(steelyard.Sample, error) bool) {
		for sample, err := range samples {
			if (err != nil || slices.Contains(subsets, sample.Subset)) && !yield(sample, err) {
				return
			}
		}
	}
}

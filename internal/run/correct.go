package run

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// Why a reply cannot be scored against the corrected data.
const (
	questionGone    = "the data no longer has its question"
	questionChanged = "its question, options or images have changed"
	questionTwice   = "the data asks its question several times, with different targets"
)

// Rereading is a stored task, and the data as it is now.
type Rereading struct {
	Store  *store.Run
	Task   store.Task
	Data   steelyard.Data
	Prompt func(steelyard.Sample) []steelyard.Message
	// TrustImages goes by the images' names, and spares reading them.
	TrustImages bool
}

// candidate is a sample of the new data whose question some stored sample has.
type candidate struct {
	steelyard.Sample
	// images gives their digests, or "" if they are not known.
	images func() string
}

// Correct finds each stored sample in the data, and returns the corrections that
// bring the task's current scoring up to it. Ids are often row numbers, which move
// when a row is deleted, so samples are matched by what the model was shown.
func Correct(ctx context.Context, in Rereading) (store.Corrections, error) {
	earlier := in.Task.Scoring().Corrections
	c := store.Corrections{Source: in.Data.Source, Samples: map[string]store.Correction{}, Dropped: map[string]string{}}
	maps.Copy(c.Samples, earlier.Samples)

	rows, err := in.storedRows(ctx)
	if err != nil {
		return c, err
	}
	candidates, questionOf, err := in.readData(ctx, rows)
	if err != nil {
		return c, err
	}
	for _, row := range rows {
		now, problem := in.find(row, candidates[row.Sample.Question])
		question, idExists := questionOf[row.ID]
		if problem == questionGone && idExists && (question == row.Sample.Question || candidates[question] == nil) {
			problem = questionChanged // its id has not passed to another stored sample
		}
		switch {
		case problem != "":
			c.Dropped[row.ID] = problem
		case !sameTarget(row.Sample, now):
			c.Samples[row.ID] = store.Correction{
				Target: now.Target, AlsoAccepted: now.AlsoAccepted, Metadata: now.Metadata, Groups: now.Groups, Digest: store.DigestOf(now),
			}
			c.Changed = append(c.Changed, store.TargetChange{ID: row.ID, Before: accepted(row.Sample), After: accepted(now)})
		}
	}
	if len(c.Dropped) == len(rows) {
		return c, steelyard.Invalidf("%s asks none of the run's %d questions; give the data that the run was made from, with its targets corrected",
			in.Data.Source.Location, len(rows))
	}
	return c, nil
}

// storedRows has one row for each sample. Those that were dropped before get another chance.
func (in Rereading) storedRows(ctx context.Context) (rows []store.Row, err error) {
	task := in.Task
	task.Epochs, task.Scorings = 1, slices.Clone(task.Scorings)
	task.Scoring().Corrections.Dropped = nil
	for row, err := range in.Store.Rows(ctx, store.Query{Task: task, Full: true, NoPrompt: true}) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, store.Row{ID: row.ID, Digest: row.Digest, Sample: row.Sample})
	}
	return rows, nil
}

// readData returns the candidates by question, and the question that each stored id now has.
func (in Rereading) readData(ctx context.Context, rows []store.Row) (map[string][]candidate, map[string]string, error) {
	asked, storedID := map[string]bool{}, map[string]bool{}
	for _, row := range rows {
		asked[row.Sample.Question], storedID[row.ID] = true, true
	}
	candidates, questionOf := map[string][]candidate{}, map[string]string{}
	for sample, err := range in.Data.Samples {
		if err != nil {
			return nil, nil, err
		}
		if storedID[sample.ID] {
			questionOf[sample.ID] = sample.Question
		}
		if asked[sample.Question] {
			images := sync.OnceValue(func() string { return in.imagesDigest(sample) })
			candidates[sample.Question] = append(candidates[sample.Question], candidate{nameImages(sample), images})
		}
	}
	return candidates, questionOf, ctx.Err()
}

func (in Rereading) imagesDigest(sample steelyard.Sample) string {
	if in.TrustImages {
		return ""
	}
	images, err := readImages(sample.Images)
	if err != nil {
		return ""
	}
	return store.ImagesDigest(images)
}

func (in Rereading) find(row store.Row, candidates []candidate) (found steelyard.Sample, problem string) {
	if i := slices.IndexFunc(candidates, func(c candidate) bool { return c.ID == row.ID }); i >= 0 && in.asksTheSame(row, candidates[i]) {
		return candidates[i].Sample, ""
	}
	problem = questionGone
	for _, c := range candidates {
		if !in.asksTheSame(row, c) {
			continue
		}
		if problem == "" && !sameTarget(found, c.Sample) {
			return found, questionTwice
		}
		found, problem = c.Sample, ""
	}
	return found, problem
}

// asksTheSame builds both prompts anew, so that a corrected worked example, or the
// wording of an imported run, makes no difference.
func (in Rereading) asksTheSame(row store.Row, now candidate) bool {
	sameImages := slices.EqualFunc(row.Sample.Images, now.Images, func(a, b steelyard.Image) bool { return a.Name == b.Name })
	if row.Digest.Images != "" && now.images() != "" {
		sameImages = row.Digest.Images == now.images()
	}
	now.ID = row.ID
	return sameImages && store.PromptDigest(in.Prompt(row.Sample)) == store.PromptDigest(in.Prompt(now.Sample))
}

func accepted(sample steelyard.Sample) []string {
	return append([]string{sample.Target}, sample.AlsoAccepted...)
}

func sameTarget(a, b steelyard.Sample) bool {
	return slices.Equal(accepted(a), accepted(b)) && maps.Equal(a.Metadata, b.Metadata) && maps.Equal(a.Groups, b.Groups)
}

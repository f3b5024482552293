package logs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/run"
	"github.com/steelyard-eval/steelyard/internal/store"
)

// taskImporter writes one task of a log to the store.
type taskImporter struct {
	*sourceTask
	req   ImportRequest
	model string
	w     *store.Writer
	notes *findings
	// lastKey is the run's highest sample key.
	lastKey *int64

	// ours is our benchmark under the log's settings, and data its data set. Either may be nil.
	ours *steelyard.Task
	data *catalogue
	// usual, if set, is our default protocol, under which the replies get a second
	// scoring: it asks as the log's did, and judges otherwise.
	usual *steelyard.Task

	// arrived lists the slots in the order of their first records.
	arrived  []slot
	placed   map[slot]placed
	taken    map[string]bool
	outcomes map[store.Key]steelyard.Outcome
}

type placed struct {
	key int64
	id  string
	// target is empty until a record that was reviewed has come.
	target string
}

func (im *taskImporter) run(ctx context.Context) error {
	im.placed, im.taken, im.outcomes = map[slot]placed{}, map[string]bool{}, map[store.Key]steelyard.Outcome{}
	if err := im.checkSize(len(im.planned)); err != nil {
		return err
	}
	closeData, err := im.adopt(ctx)
	if err != nil {
		return err
	}
	defer closeData()
	if err := im.records(func(r record) error { return cmp.Or(ctx.Err(), im.w.Err(), im.put(ctx, r)) }); err != nil {
		return err
	}
	selection := im.selection()
	im.w.PutTask(im.task)
	im.w.PutSelection(im.task.ID, selection)
	im.audit(len(selection) * im.task.Epochs)
	return nil
}

func (im *taskImporter) checkSize(samples int) error {
	if epochs := im.task.Epochs; samples > maxSamples || epochs < 1 || epochs > maxEpochs || samples*epochs > maxRows {
		return tooManySamples(im.req.Log.Path)
	}
	return nil
}

// adopt names the task as our own benchmark would, and opens its data if that is at hand.
func (im *taskImporter) adopt(ctx context.Context) (closeData func(), err error) {
	closeData = func() {}
	i := slices.IndexFunc(im.req.Benchmarks, func(b steelyard.Benchmark) bool { return b.Name == im.task.Benchmark })
	if i < 0 || im.params == nil {
		if im.task.Scoring().Version == foreignVersion {
			im.notes.note("Steelyard does not have "+im.task.Scoring().Protocol+"'s "+im.task.Benchmark+
				", so the run can be viewed and compared, but not scored again", "")
		}
		return closeData, nil
	}
	benchmark := im.req.Benchmarks[i]
	ours, params, err := im.configure(ctx, benchmark, im.params, "")
	if err != nil {
		im.notes.note("the log's parameters were not kept ("+err.Error()+")", "")
		if ours, params, err = im.configure(ctx, benchmark, map[string]string{"protocol": im.params["protocol"]}, ""); err != nil {
			return nil, err
		}
	}
	im.ours, im.task.Prompting = &ours, store.PromptingOf(ours, params)
	im.task.Params, im.task.Overrides = params, overrides(ours.Generation, im.task.Generation)
	im.task.Scorings[0] = im.scoring(1, benchmark, ours, params)

	usualParams := maps.Clone(params)
	delete(usualParams, "protocol")
	usual, usualParams, err := im.configure(ctx, benchmark, usualParams, "")
	if err == nil && usual.Protocol != ours.Protocol && usual.PromptTemplate == ours.PromptTemplate && usual.Environment == nil {
		im.usual, im.task.Scorings = &usual, append(im.task.Scorings, im.scoring(2, benchmark, usual, usualParams))
	}

	named := cmp.Or(im.req.Data[benchmark.Name], im.req.Data[""])
	path := named
	if _, err := os.Stat(im.dataPath); path == "" && err == nil {
		path = im.dataPath
	}
	closeData, err = im.load(ctx, benchmark, path)
	if err != nil && named == "" {
		if im.doubt != "" {
			im.notes.note(im.doubt+"; to mend that, import with --data, or after `steelyard fetch "+benchmark.Name+"`", "")
		}
		return func() {}, nil
	}
	return closeData, err
}

func (im *taskImporter) scoring(id int, benchmark steelyard.Benchmark, task steelyard.Task, params steelyard.Params) store.Scoring {
	scoring := store.Scoring{
		ID: id, Created: im.task.Scoring().Created, Version: benchmark.Version, Rule: task.Protocol, Metric: task.Metric, Params: params,
		Protocol: strings.Join(slices.Concat([]string{task.Protocol}, task.Departures, im.departures), "+"),
	}
	if task.Environment == nil {
		scoring.Alternates = task.Alternates
	}
	return scoring
}

func (im *taskImporter) configure(ctx context.Context, b steelyard.Benchmark, given map[string]string, dataPath string) (steelyard.Task, steelyard.Params, error) {
	params, err := steelyard.ResolveParams(b.Params, given)
	if err != nil {
		return steelyard.Task{}, nil, err
	}
	offline := func(name string) string {
		if name == "HF_HUB_OFFLINE" {
			return "1"
		}
		return im.req.Getenv(name)
	}
	task, err := b.Configure(ctx, steelyard.ConfigureRequest{
		Params: params, Model: im.model, Seed: im.task.Seed, DataPath: dataPath, CacheDir: im.req.CacheDir, Getenv: offline,
	})
	return task, params, err
}

// load reads the data set, unfiltered, from a path or else from the cache.
func (im *taskImporter) load(ctx context.Context, benchmark steelyard.Benchmark, path string) (closeData func(), err error) {
	task, _, err := im.configure(ctx, benchmark, nil, path)
	if err != nil {
		return nil, err
	}
	data, err := task.Load(ctx)
	if err != nil {
		return nil, err
	}
	closeData = func() {
		if data.Close != nil {
			_ = data.Close() // it was only read
		}
	}
	if im.data, err = newCatalogue(data, im.positional); err != nil {
		closeData()
		return nil, err
	}
	im.task.Source = data.Source
	return closeData, nil
}

// overrides lists the protocol's settings that the log's differ from.
func overrides(protocol, logged steelyard.Generation) []string {
	var changed []string
	if want, got := protocol.Temperature, logged.Temperature; want != nil && got != nil && *want != *got {
		changed = append(changed, fmt.Sprint("temperature=", *got))
	}
	return changed
}

func (im *taskImporter) put(ctx context.Context, r record) error {
	im.task.Epochs = max(im.task.Epochs, r.epoch)
	if err := im.checkSize(len(im.placed)); err != nil {
		return err
	}
	key := store.Key{Sample: im.place(&r), Epoch: r.epoch}
	for i, call := range r.calls {
		if r.response != nil && i == len(r.calls)-1 {
			im.w.PutReply(key, call, *r.response)
		} else {
			im.w.PutCall(key, call)
		}
	}
	if r.response != nil && len(r.calls) == 0 {
		im.w.PutResponse(key, *r.response)
	}
	if r.verdict.Outcome != "" {
		im.diagnose(ctx, &r)
		im.putVerdict(1, key, r, r.verdict)
		if im.usual != nil {
			im.putVerdict(2, key, r, im.judgeAsUsual(ctx, r))
		}
	}
	im.outcomes[key] = cmp.Or(r.verdict.Outcome, steelyard.Error)
	return nil
}

func (im *taskImporter) putVerdict(scoring int, key store.Key, r record, verdict store.Verdict) {
	if r.response != nil {
		verdict = verdict.Within(r.response.Text)
	}
	im.w.PutVerdict(scoring, key, verdict)
}

// place stores a record's sample when it first comes, and returns its key.
func (im *taskImporter) place(r *record) int64 {
	at, seen := im.placed[r.slot]
	if seen && (at.target != "" || r.sample.Target == "") {
		r.sample.Target = at.target
		return at.key
	}
	if !seen {
		*im.lastKey++
		at.key, im.arrived = *im.lastKey, append(im.arrived, r.slot)
	}
	delete(im.taken, at.id)
	if im.data != nil && len(r.prompt) > 0 {
		if sample, ok := im.data.find(*r, im.taken); ok {
			r.become(sample)
		} else {
			r.sample.ID = "unmatched/" + r.slot.String()
			im.notes.note("samples that are not in the data set at "+im.task.Source.Location+" pair with no other run's", r.slot.String())
		}
	}
	if im.taken[r.sample.ID] {
		r.sample.ID = fmt.Sprintf("%s#%d", r.slot, at.key)
	}
	at.id, at.target = r.sample.ID, r.sample.Target
	im.placed[r.slot], im.taken[at.id] = at, true

	im.w.PutSample(im.task.ID, at.key, r.sample, r.prompt)
	var images [][]byte
	for _, image := range r.sample.Images {
		if image.Read != nil {
			data, _ := image.Read() // the log's images are in memory
			images = append(images, data)
		}
	}
	if len(images) > 0 && len(images) == len(r.sample.Images) {
		im.w.PutImages(at.key, images)
	}
	return at.key
}

// diagnose adds our scorer's explanation, where it needs no sandbox. The log's
// verdict always stands.
func (im *taskImporter) diagnose(ctx context.Context, r *record) {
	v := &r.verdict
	if v.Outcome == steelyard.Error || r.response == nil {
		return
	}
	if im.ours == nil {
		v.Outcome = afterStop(v.Outcome, r.response.Stop)
		return
	}
	_, answer := r.response.Parts()
	confirmed := im.ours.Environment == nil && im.confirm(ctx, r, answer)
	*v = run.WithReply(*v, *r.response)
	if !confirmed && answer != r.response.Text {
		v.Reasoning = ""
		im.notes.note("replies with reasoning in their text, which the log's tool may have taken for the answer, keep their verdicts "+
			"until `steelyard score` judges them without it", r.slot.String())
	}
}

// confirm takes our scorer's account of the answer, if its verdict is the log's.
func (im *taskImporter) confirm(ctx context.Context, r *record, answer string) bool {
	v := &r.verdict
	correct := v.Outcome == steelyard.Correct
	score, err := im.ours.Scorer.Score(ctx, steelyard.ScoreRequest{Sample: r.sample, Response: answer})
	if err == nil && correct == (score.Outcome == steelyard.Correct) {
		v.Score = score
		return true
	}
	im.notes.note("verdicts that differ from those of the "+im.ours.Protocol+" protocol were kept as logged", r.slot.String())
	v.Alternates = map[string]bool{}
	for _, alternate := range im.ours.Alternates {
		v.Alternates[alternate.Name] = correct
	}
	return false
}

func (im *taskImporter) judgeAsUsual(ctx context.Context, r record) store.Verdict {
	if r.response == nil || r.sample.Target == "" {
		return r.verdict
	}
	_, answer := r.response.Parts()
	score, err := im.usual.Scorer.Score(ctx, steelyard.ScoreRequest{Sample: r.sample, Response: answer})
	if err != nil {
		r.fail(store.CauseScorer, err.Error())
		return r.verdict
	}
	return run.WithReply(store.Verdict{Score: score}, *r.response)
}

// afterStop blames a failure on the way in which the reply ended, if that was not the model's choice.
func afterStop(outcome steelyard.Outcome, stop steelyard.StopReason) steelyard.Outcome {
	switch {
	case outcome == steelyard.Correct:
	case stop == steelyard.StopFiltered:
		return steelyard.Refused
	case stop == steelyard.StopMaxTokens:
		return steelyard.Truncated
	}
	return outcome
}

// selection orders the samples as the log planned them, with a place for each
// that it never reached, so that the run says that it is incomplete.
func (im *taskImporter) selection() []int64 {
	var keys []int64
	selected := map[slot]bool{}
	add := func(at slot) {
		if !selected[at] {
			selected[at], keys = true, append(keys, im.placed[at].key)
		}
	}
	for _, r := range im.planned {
		if _, seen := im.placed[r.slot]; !seen {
			// A position in a shuffled order names no sample.
			if im.data != nil && (!im.positional || im.params["shuffle"] != "true") {
				if sample, ok := im.data.bySlot[r.slot]; ok {
					r.become(sample)
				}
			}
			im.place(&r)
		}
		add(r.slot)
	}
	for _, at := range im.arrived {
		add(at)
	}
	return keys
}

// audit says where the run's score is not the log's, and why.
func (im *taskImporter) audit(rows int) {
	var counted tally
	for _, outcome := range im.outcomes {
		counted.add(outcome)
	}
	unjudged := counted.errors + rows - counted.rows
	counted.rows = rows
	if unjudged > 0 {
		im.notes.lose(fmt.Sprintf("%d of the %d samples of %s have no verdict; they are errors, and stay in the denominator",
			unjudged, rows, im.task.Benchmark), "")
	}
	// evalscope rounds twice, to four places.
	const rounding = 1.5e-4
	if im.reported != nil && math.Abs(*im.reported-counted.score()) > rounding {
		im.notes.note(fmt.Sprintf("the log reports %.4f on %s, and its verdicts come to %.4f", *im.reported, im.task.Benchmark, counted.score()), "")
	}
}

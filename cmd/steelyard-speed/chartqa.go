package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/dataset"
	"github.com/steelyard-eval/steelyard/internal/compat/peerenv"
)

const quickConnections = 32

//go:embed parquet.py
var parquetScript string

// charts is ChartQA as a parquet file, and the replies that the server gives.
type charts struct {
	// repo is the folder that holds data/ with file in it.
	repo, file string
	replies    map[string]string
}

func (b *bench) loadCharts(ctx context.Context) (*charts, error) {
	if b.charts != nil {
		return b.charts, nil
	}
	c := &charts{repo: filepath.Join(b.Data, "chartqa"), replies: map[string]string{}}
	if files, _ := filepath.Glob(filepath.Join(c.repo, "data", "test-*.parquet")); len(files) == 1 {
		c.file = files[0]
	} else if err := b.repack(ctx, c); err != nil {
		return nil, err
	}
	// Right and wrong replies in several shapes give the verdicts something to agree on.
	shapes := []string{"ANSWER: %s", "The chart shows it.\nANSWER: %s", "ANSWER: not %s", "**ANSWER: %s**"}
	err := c.each(ctx, func(row *dataset.Row) error {
		c.replies[strings.TrimSpace(row.Text("question"))] = fmt.Sprintf(shapes[row.Index()%len(shapes)], row.Text("answer"))
		return row.Err()
	})
	if err == nil {
		b.charts = c
	}
	return c, err
}

func (b *bench) repack(ctx context.Context, c *charts) error {
	split := filepath.Join(c.repo, "test")
	if _, err := os.Stat(split); err != nil {
		return fmt.Errorf("%s has neither one data/test-*.parquet nor a folder test", c.repo)
	}
	b.logf("writing ChartQA as parquet")
	c.repo = filepath.Join(b.scratch, "chartqa")
	c.file = filepath.Join(c.repo, "data", "test-00000-of-00001.parquet")
	if err := os.MkdirAll(filepath.Dir(c.file), 0o755); err != nil {
		return err
	}
	_, err := b.peerOutput(ctx, peerenv.Evalscope, "python", "-c", parquetScript, c.file, split)
	return err
}

func (c *charts) each(ctx context.Context, use func(*dataset.Row) error) error {
	return eachRow(ctx, c.file, []string{"type", "question", "answer", "image"}, use)
}

func eachRow(ctx context.Context, file string, columns []string, use func(*dataset.Row) error) error {
	table, err := dataset.Open(ctx, dataset.OpenRequest{Paths: []string{file}, Required: columns})
	if err != nil {
		return err
	}
	defer table.Close()
	for row, err := range table.Rows() {
		if err == nil {
			err = use(row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// chartRun is ChartQA's work against one server.
type chartRun struct {
	*bench
	server *modelServer
	file   string
	// limit counts in each subset, and 0 means all.
	connections, limit int
}

func (b *bench) newChartRun(ctx context.Context, delay time.Duration, connections, limit int) (chartRun, error) {
	c, err := b.loadCharts(ctx)
	if err != nil {
		return chartRun{}, err
	}
	return chartRun{b, newModelServer(c.replies, delay), c.file, connections, limit}, nil
}

func (r chartRun) limitFlag() []string {
	if r.limit == 0 {
		return nil
	}
	return []string{"--limit", strconv.Itoa(r.limit)}
}

func (r chartRun) steelyardArgs(epochs int) []string {
	return append(r.limitFlag(), "chartqa", "--data", r.file, "--epochs", strconv.Itoa(epochs),
		"--model", "m", "--api-url", r.server.api(), "--max-connections", strconv.Itoa(r.connections))
}

func (r chartRun) steelyard(ctx context.Context, epochs int) (trial, error) {
	return median(func() (trial, error) { return r.steelyardEval(ctx, nil, r.steelyardArgs(epochs)...) })
}

func (r chartRun) evalscope(ctx context.Context) (trial, error) {
	source, _ := json.Marshal(map[string]any{"chartqa": map[string]string{"local_path": r.charts.repo}}) // plain data cannot fail
	cmd, err := r.peerCommand(ctx, peerenv.Evalscope, "evalscope", append([]string{
		"eval", "--datasets", "chartqa", "--dataset-args", string(source), "--work-dir", "out",
		"--model", "m", "--api-url", r.server.api(), "--api-key", "none", "--eval-batch-size", strconv.Itoa(r.connections),
	}, r.limitFlag()...)...)
	if err != nil {
		return trial{}, err
	}
	return r.measure(nil, cmd, readReviews)
}

func readReviews(dir string, t *trial) error {
	type review struct {
		Index       int
		SampleScore struct {
			Score struct{ Value map[string]float64 }
		} `json:"sample_score"`
	}
	t.verdicts = map[string]bool{}
	for _, subset := range []string{"human_test", "augmented_test"} {
		files, _ := filepath.Glob(filepath.Join(dir, "out", "*", "reviews", "*", "chartqa_"+subset+".jsonl"))
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err == nil {
				err = eachJSON(string(text), func(r review) {
					t.verdicts[placeName(subset, r.Index)] = r.SampleScore.Score.Value["relaxed_acc"] == 1
				})
			}
			if err != nil {
				return fmt.Errorf("read evalscope's reviews: %w", err)
			}
		}
	}
	return nil
}

// againstEvalscope measures both tools, once evalscope has cached the data.
func (r chartRun) againstEvalscope(ctx context.Context) (c comparison, err error) {
	if c.against, err = r.peerVersions(ctx, peerenv.Evalscope); err != nil {
		return c, err
	}
	r.logf("ChartQA: %s, then Steelyard", c.against)
	if !r.evalscopeWarm {
		warmUp := r
		warmUp.limit = 1
		if _, err := warmUp.evalscope(ctx); err != nil {
			return c, err
		}
		r.evalscopeWarm = true
	}
	if c.theirs, err = median(func() (trial, error) { return r.evalscope(ctx) }); err != nil {
		return c, err
	}
	c.ours, err = r.steelyard(ctx, 1)
	return c, err
}

func (b *bench) chartQARow(ctx context.Context) error {
	r, err := b.newChartRun(ctx, 0, quickConnections, b.Limit)
	if err != nil {
		return err
	}
	defer r.server.Close()
	c, err := r.againstEvalscope(ctx)
	if err != nil {
		return err
	}
	c.work = fmt.Sprintf("ChartQA, %d samples, instant server, %d connections", len(c.ours.verdicts), r.connections)
	c.targets = []target{
		atLeast("wall", 15, c.ours.Wall, c.theirs.Wall),
		atLeast("memory", 5, c.ours.PeakBytes, c.theirs.PeakBytes),
		atLeast("disk", 5, c.ours.diskBytes, c.theirs.diskBytes),
	}
	if err := b.table.print(c); err != nil {
		return err
	}
	floor, err := r.sendingFloor(ctx)
	if err != nil {
		return err
	}
	return b.table.print(comparison{work: "The same", against: "floor: only encoding and sending the images", ours: c.ours, theirs: floor})
}

// sendingFloor times the requests alone, with the images already in memory.
func (r chartRun) sendingFloor(ctx context.Context) (trial, error) {
	type question struct{ text, image []byte }
	var questions []question
	taken := map[string]int{}
	err := r.charts.each(ctx, func(row *dataset.Row) error {
		if taken[row.Text("type")]++; r.limit > 0 && taken[row.Text("type")] > r.limit {
			return nil
		}
		text, _ := json.Marshal(row.Text("question")) // a string cannot fail
		images := row.Images("image")
		if len(images) != 1 {
			return steelyard.Invalidf("%s has %d images, not one", row.Where(), len(images))
		}
		image, err := images[0].Read()
		questions = append(questions, question{text, image})
		return err
	})
	if err != nil {
		return trial{}, err
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: r.connections}}
	defer client.CloseIdleConnections()
	return median(func() (t trial, err error) {
		var senders errgroup.Group
		began := time.Now()
		for first := range r.connections {
			senders.Go(func() error {
				var body []byte
				for i := first; i < len(questions); i += r.connections {
					body = fmt.Appendf(body[:0], `{"model":"m","messages":[{"role":"user","content":[{"type":"text","text":%s},`+
						`{"type":"image_url","image_url":{"url":"data:image/png;base64,`, questions[i].text)
					body = append(base64.StdEncoding.AppendEncode(body, questions[i].image), `"}}]}]}`...)
					if err := post(client, r.server.api()+"/chat/completions", body); err != nil {
						return err
					}
				}
				return nil
			})
		}
		err = senders.Wait()
		t.Wall = time.Since(began)
		return t, err
	})
}

func post(client *http.Client, url string, body []byte) error {
	response, err := client.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the server answered %s", response.Status)
	}
	return err
}

func (b *bench) startupRow(ctx context.Context) error {
	r, err := b.newChartRun(ctx, 0, quickConnections, 10)
	if err != nil {
		return err
	}
	defer r.server.Close()
	c, err := r.againstEvalscope(ctx)
	if err != nil {
		return err
	}
	c.work, c.targets = "ChartQA, `--limit 10`, from start to table", []target{atLeast("wall", 20, c.ours.Wall, c.theirs.Wall)}
	return b.table.print(c)
}

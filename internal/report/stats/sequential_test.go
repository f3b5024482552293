package stats_test

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard/internal/report/stats"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

type pairedSample struct {
	cluster    int
	difference float64
}

// stopEarly returns the conclusion, and the share of the samples that it took.
func stopEarly(random *rand.Rand, samples []pairedSample) (stats.Conclusion, float64) {
	samples = slices.Clone(samples)
	random.Shuffle(len(samples), func(i, j int) { samples[i], samples[j] = samples[j], samples[i] })
	test := stats.Sequential{Samples: len(samples), Margin: 0.02, Alpha: 0.05}
	for _, cluster := range stats.InProportionToSize(samples, func(s pairedSample) int { return s.cluster }) {
		sum := 0.0
		for _, sample := range cluster {
			sum += sample.difference
		}
		if conclusion := test.Add(len(cluster), sum); conclusion != "" {
			_, seen := test.Delta()
			return conclusion, float64(seen) / float64(len(samples))
		}
	}
	return "", 1
}

// simulateStops returns how often each conclusion is reached, and the median share of calls.
func simulateStops(draw func(*rand.Rand) []pairedSample) (rates map[stats.Conclusion]float64, share float64) {
	const trials = 400
	random, rates := rand.New(rand.NewPCG(1, 2)), map[stats.Conclusion]float64{}
	var shares []float64
	for range trials {
		conclusion, share := stopEarly(random, draw(random))
		rates[conclusion], shares = rates[conclusion]+1, append(shares, share)
	}
	for conclusion := range rates {
		rates[conclusion] /= trials
	}
	slices.Sort(shares)
	return rates, shares[trials/2]
}

// swapped makes two models equal, by exchanging their verdicts on half of the clusters.
func swapped(random *rand.Rand, samples []pairedSample) []pairedSample {
	samples, sign := slices.Clone(samples), map[int]float64{}
	for i, sample := range samples {
		if sign[sample.cluster] == 0 {
			sign[sample.cluster] = float64(2*random.IntN(2) - 1)
		}
		samples[i].difference *= sign[sample.cluster]
	}
	return samples
}

func TestStoppingEarlyRaisesFewFalseAlarms(t *testing.T) {
	var together, bySize []pairedSample
	for i := range 900 {
		together = append(together, pairedSample{i / 6, float64(i / 6 % 2)})
		// Many small clusters lose just what a few large ones gain.
		if bySize = append(bySize, pairedSample{i, -1}); i >= 450 {
			bySize[i] = pairedSample{i / 15, 1}
		}
	}
	for name, draw := range map[string]func(*rand.Rand) []pairedSample{
		"whole clusters flip":    func(random *rand.Rand) []pairedSample { return swapped(random, together) },
		"sizes hide a zero mean": func(*rand.Rand) []pairedSample { return bySize },
	} {
		if rates, _ := simulateStops(draw); rates[stats.Worse]+rates[stats.Better] > 0.05 {
			t.Errorf("%s: %v", name, rates)
		}
	}
}

func TestStoppingEarlyFindsADropAndDoesNotCallItSmall(t *testing.T) {
	dropping := func(lost int) func(*rand.Rand) []pairedSample {
		samples := make([]pairedSample, 1000)
		for i := range samples {
			if samples[i].cluster = i / 2; i < lost {
				samples[i].difference = -1
			}
		}
		return func(*rand.Rand) []pairedSample { return samples }
	}
	if rates, share := simulateStops(dropping(100)); rates[stats.Worse] < 0.99 || share > 0.25 {
		t.Errorf("10 points: %v after %.2f", rates, share)
	}
	if rates, _ := simulateStops(dropping(22)); rates[stats.WithinMargin] > 0.025 {
		t.Errorf("just past the margin: %v", rates)
	}
	if rates, share := simulateStops(dropping(0)); rates[stats.WithinMargin] < 0.99 || share > 0.6 {
		t.Errorf("no difference: %v after %.2f", rates, share)
	}
}

// Run with -v for the manual's figures. The new model disagrees with the base as often as
// two recorded models do ("another model"), or only where it is worse ("the same model").
func TestStoppingEarlyOnRecordedRuns(t *testing.T) {
	var charts, problems []string
	for _, subset := range []string{"human", "augmented"} {
		charts = append(charts, column(t, testenv.Data(t, "chartqa", "test", "test_"+subset+".json"), "imgname")...)
	}
	file := testenv.Data(t, "ds1000", "ds1000.jsonl.gz")
	libraries := column(t, file, "metadata", "library")
	for i, origin := range column(t, file, "metadata", "perturbation_origin_id") {
		problems = append(problems, origin+libraries[i])
	}
	chartVerdicts := func(model string) []string {
		return column(t, testenv.Data(t, "chartqa", "replies", model+".jsonl"), "correct")
	}
	codeVerdicts := func(model string) []string {
		return column(t, testenv.Data(t, "ds1000", "answers", model+".verdicts.jsonl"), "correct")
	}
	simulateDrops(t, "ChartQA", charts, chartVerdicts("qwen2.5-vl-7b"), chartVerdicts("internvl3-8b"))
	simulateDrops(t, "DS-1000", problems, codeVerdicts("gpt-4-turbo-2024-04-09"), codeVerdicts("gpt-4-0613"))
}

func simulateDrops(t *testing.T, name string, clusters, base, other []string) {
	credit := map[string]float64{"true": 1}
	var recorded, identical []pairedSample
	for i, cluster := range clusters {
		recorded = append(recorded, pairedSample{slices.Index(clusters, cluster), credit[other[i]] - credit[base[i]]})
		identical = append(identical, pairedSample{cluster: recorded[i].cluster})
	}
	rates, _ := simulateStops(func(random *rand.Rand) []pairedSample { return swapped(random, recorded) })
	if t.Logf("%s, equal models: %v", name, rates); rates[stats.Worse]+rates[stats.Better] > 0.05 {
		t.Error("too many false alarms")
	}
	for kind, noise := range map[string][]pairedSample{"another model": recorded, "the same model": identical} {
		for _, points := range []int{3, 5, 10} {
			rates, share := simulateStops(func(random *rand.Rand) []pairedSample {
				samples, left := swapped(random, noise), points*len(noise)/100
				for _, i := range random.Perm(len(samples)) {
					if left > 0 && base[i] == "true" && samples[i].difference == 0 {
						samples[i].difference, left = -1, left-1
					}
				}
				return samples
			})
			if t.Logf("%s, %s, %d points worse: %v, median share %.2f", name, kind, points, rates, share); points == 10 && rates[stats.Worse] < 0.9 {
				t.Error("a drop of 10 points was missed too often")
			}
		}
	}
}

var decodedFiles = map[string][]map[string]any{}

// column returns one field of each record in a JSON or JSON Lines file.
func column(t *testing.T, path string, keys ...string) (values []string) {
	t.Helper()
	if decodedFiles[path] == nil {
		file, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		var text io.Reader = bufio.NewReader(file)
		if strings.HasSuffix(path, ".gz") {
			text, _ = gzip.NewReader(text)
		}
		decoder := json.NewDecoder(text)
		if strings.HasSuffix(path, ".json") {
			_, _ = decoder.Token()
		}
		for decoder.More() {
			var record map[string]any
			if err := decoder.Decode(&record); err != nil {
				t.Fatal(err)
			}
			decodedFiles[path] = append(decodedFiles[path], record)
		}
	}
	for _, record := range decodedFiles[path] {
		var value any = record
		for _, key := range keys {
			value = value.(map[string]any)[key]
		}
		values = append(values, fmt.Sprint(value))
	}
	return values
}

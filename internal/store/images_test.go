package store_test

import (
	"bytes"
	"compress/flate"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/steelyard-eval/steelyard/internal/testenv"
)

// BenchmarkCompressCharts shows why a run stores images as they are: what
// compressing ChartQA's would save, and what it would cost.
func BenchmarkCompressCharts(b *testing.B) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Data(b, "chartqa", "test", "png"), "*.png"))
	var charts [][]byte
	for _, path := range paths {
		chart, err := os.ReadFile(path)
		if err != nil {
			b.Fatal(err)
		}
		charts = append(charts, chart)
	}
	measure := func(name string, size func([]byte) int) {
		b.Run(name, func(b *testing.B) {
			total := 0
			for b.Loop() {
				total = 0
				for _, chart := range charts {
					total += min(len(chart), size(chart))
				}
			}
			b.ReportMetric(float64(total)/1e6, "MB")
		})
	}

	measure("none", func(chart []byte) int { return len(chart) })
	for _, level := range []zstd.EncoderLevel{zstd.SpeedFastest, zstd.SpeedDefault, zstd.SpeedBestCompression} {
		encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(1))
		if err != nil {
			b.Fatal(err)
		}
		measure("zstd-"+level.String(), func(chart []byte) int { return len(encoder.EncodeAll(chart, nil)) })
	}
	var packed bytes.Buffer
	deflater, _ := flate.NewWriter(&packed, flate.BestCompression) // the level is valid
	measure("deflate-best", func(chart []byte) int {
		packed.Reset()
		deflater.Reset(&packed)
		_, _ = deflater.Write(chart) // a buffer takes all
		_ = deflater.Close()
		return packed.Len()
	})
}

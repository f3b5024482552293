// Package warmup holds the sources that benchmarks' warm-ups share.
package warmup

import _ "embed" // for the source

// DrawOneFigure fills Matplotlib's caches, and leaves pyplot as it was imported.
//
//go:embed figure.py
var DrawOneFigure string

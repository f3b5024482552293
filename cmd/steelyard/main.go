// Command steelyard scores a model on chart reading and data-science code.
package main

import (
	"context"
	"os"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/bench/bigcodebench"
	"github.com/steelyard-eval/steelyard/bench/chartgen"
	"github.com/steelyard-eval/steelyard/bench/chartqa"
	"github.com/steelyard-eval/steelyard/bench/ds1000"
	"github.com/steelyard-eval/steelyard/bench/evalplus"
	"github.com/steelyard-eval/steelyard/cli"
)

func main() {
	os.Exit(cli.Main(context.Background(), cli.Config{Benchmarks: []steelyard.Benchmark{
		chartgen.Benchmark(), // the first is the default
		chartqa.Benchmark(),
		ds1000.Benchmark(),
		ds1000.SandboxCheck(),
		evalplus.HumanEvalPlus(),
		evalplus.MBPPPlus(),
		bigcodebench.Benchmark(),
	}}))
}

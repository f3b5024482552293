// Package steelyard is the vocabulary of the Steelyard evaluation harness.
//
// A [Benchmark] configures a [Task], whose data is a stream of [Sample] values.
// A [Solver] gets a response to each from a [Model], and a [Scorer] judges it,
// running any code as a [Program] in a [Sandbox].
//
// Package eval runs benchmarks, and package cli is the command line.
//
// Structs in this package gain fields over time, so write their literals with
// field names.
package steelyard

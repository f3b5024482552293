package peerenv

import _ "embed" // for the script

//go:embed run_evalplus.py
var evalplusScript string

// EvalPlusArgs returns the arguments with which evalplus's Python extracts and judges one reply
// for each task, on every CPU, and leaves [Verdicts]. The dataset is humaneval or mbpp.
func EvalPlusArgs(dataset, tasksFile, repliesFile string) []string {
	return []string{"-c", evalplusScript, dataset, tasksFile, repliesFile}
}

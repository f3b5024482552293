package peerenv

import (
	_ "embed" // for the script
	"strconv"
	"time"
)

//go:embed run_evalplus.py
var evalplusScript string

// EvalPlusVerdict is a line of the file EvalPlusVerdicts.
type EvalPlusVerdict struct {
	ID string
	// Code is what was extracted.
	Code       string
	Base, Plus bool
}

// EvalPlusVerdicts is the file that the command of [EvalPlusArgs] leaves in its folder.
const EvalPlusVerdicts = "verdicts.jsonl"

// EvalPlusArgs returns the arguments with which evalplus's Python extracts and judges one reply
// for each task, on every CPU. The dataset is humaneval or mbpp, and an input gets at least leastTime.
func EvalPlusArgs(dataset, tasksFile, repliesFile string, leastTime time.Duration) []string {
	return []string{"-c", evalplusScript, dataset, tasksFile, repliesFile, strconv.FormatFloat(leastTime.Seconds(), 'f', -1, 64)}
}

package peerenv

// Verdicts is the file that evalplus and BigCodeBench's tool are made to leave in their folder.
const Verdicts = "verdicts.jsonl"

// Verdict is a line of that file.
type Verdict struct {
	ID string
	// Code is what was extracted.
	Code    string
	Correct bool
	// Base is evalplus's verdict on the original inputs alone.
	Base bool
}

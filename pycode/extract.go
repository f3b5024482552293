// Package pycode helps a benchmark whose answers are Python functions.
// [Extract] finds the code in a reply. [Cases] and [Script] judge it sealed.
//
// Sealed means that the answer's process gets its code and the arguments of the calls,
// and never the tests, the reference solution or what is expected. Another process judges
// the results, which cross as plain data: None, numbers, strings, bytes, ranges, the built-in
// containers, Counter, OrderedDict, deque, and NumPy's arrays and scalars. A subclass crosses
// as its base, an iterator as its items, and any other object as a stand-in that equals nothing.
// A value may have 2,000,000 items and characters, and all results 24 MiB. A result that is
// missing, too large or unreadable is the answer's failure.
package pycode

import (
	"cmp"
	"context"
	_ "embed" // for the Python sources
	"fmt"
	"time"

	"github.com/steelyard-eval/steelyard"
)

//go:embed extract.py
var extractSource string

// The limits of [Extract]. A search may parse a reply once for each of its lines.
const (
	mostReplyBytes = 1 << 20
	extractTimeout = 10 * time.Second
)

// Rules names a published way of finding the code in a reply.
type Rules string

const (
	// EvalPlus takes the longest run of lines that parses. Of that it keeps the
	// imports, and the first definition of each name that the entry point reaches.
	// It drops a function with no return, and whatever has a decorator. If nothing
	// is left, it keeps the whole run.
	EvalPlus Rules = "evalplus"
	// BigCodeBench is like [EvalPlus], but keeps a function with no return, and
	// drops closing lines that name the entry point and start with no space.
	BigCodeBench Rules = "bigcodebench"
)

// ExtractRequest is a reply, and the function that it should define.
type ExtractRequest struct {
	Reply      string
	EntryPoint string
	// Rules is [EvalPlus] if it is empty.
	Rules Rules
	// Warmup, if set, names a warm-up that imports the module ast, as [Warmup] does.
	Warmup string
}

// Extraction is the code in a reply.
type Extraction struct {
	// Code may be empty, and where no two lines of the reply parse, it is the first line.
	Code string
	// Refusal, if set, says why the reply was not searched to its end: it is larger
	// than 1 MiB, or took more than 10 s. That is the reply's failure, and Code is empty.
	Refusal string
}

// Extract finds the code in a reply. It uses the sandbox for its Python's parser,
// and runs none of the reply. An error means that the sandbox failed.
func Extract(ctx context.Context, sandbox steelyard.Sandbox, req ExtractRequest) (Extraction, error) {
	rules := cmp.Or(req.Rules, EvalPlus)
	if rules != EvalPlus && rules != BigCodeBench {
		return Extraction{}, steelyard.Unknown("extraction rules", string(rules), []string{string(EvalPlus), string(BigCodeBench)})
	}
	if len(req.Reply) > mostReplyBytes {
		return Extraction{Refusal: "The reply is larger than 1 MiB, so it was not searched for code."}, nil
	}
	execution, err := sandbox.Run(ctx, steelyard.Program{
		Steps:     []steelyard.Step{{Name: "extraction", Source: extractSource}},
		Files:     []steelyard.File{{Name: "reply", Data: []byte(req.Reply)}},
		Variables: map[string]string{"ENTRY_POINT": req.EntryPoint, "RULES": string(rules)},
		Collect:   []string{"code"},
		Warmup:    req.Warmup, Timeout: extractTimeout, FixedTimeout: true,
	})
	switch {
	case err != nil:
		return Extraction{}, err
	case execution.Status == steelyard.Finished && len(execution.Files) == 1:
		return Extraction{Code: string(execution.Files[0].Data)}, nil
	case execution.Status == steelyard.Finished || execution.Status == steelyard.Raised:
		return Extraction{}, fmt.Errorf("the search for the reply's code failed: %s", cmp.Or(execution.Reason, "it left no result"))
	default:
		return Extraction{Refusal: "The search for the reply's code " + execution.Reason + "."}, nil
	}
}

package logs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// inspectFile is a log in either of Inspect's two containers.
type inspectFile struct {
	header inspectHeader
	// samples yields each sample's place, with the means to decode it.
	samples iter.Seq2[string, func(any) error]
}

func readInspectFile(file *os.File, notes *findings) (log inspectFile, err error) {
	if isArchive(file) {
		log, err = readInspectArchive(file, notes)
	} else {
		log, err = readInspectJSON(file, notes)
	}
	switch {
	case err != nil:
	case log.header.Eval.Task == "" || log.header.Eval.Model == "":
		err = steelyard.Invalidf("%s is not an Inspect log, or its header is cut short or is not valid JSON; "+
			"name an .eval or .json log, or the folder that holds evalscope's predictions/ and reviews/", file.Name())
	case log.header.Version > inspectFormat:
		err = steelyard.Invalidf("%s has log format %d and this Steelyard reads up to %d; upgrade Steelyard", file.Name(), log.header.Version, inspectFormat)
	}
	return log, err
}

// usable reports whether a header was decoded, but for fields of unexpected types.
func usable(err error) bool {
	var mistyped *json.UnmarshalTypeError
	return err == nil || errors.As(err, &mistyped)
}

func readInspectArchive(file *os.File, notes *findings) (log inspectFile, err error) {
	members, cut, err := listMembers(file)
	if cut {
		notes.lose("the file is cut short", "")
	}
	latest := map[string]member{}
	for _, m := range members {
		latest[m.name] = m
	}
	for _, name := range []string{headerMember, startMember} {
		if m, ok := latest[name]; ok && usable(m.decode(&log.header)) {
			break
		}
	}
	log.samples = func(yield func(string, func(any) error) bool) {
		for _, m := range members {
			if strings.HasPrefix(m.name, samplesDir) && strings.HasSuffix(m.name, ".json") && !yield(m.name, m.decode) {
				return
			}
		}
	}
	return log, err
}

// readInspectJSON walks the file twice, since parts of the header may follow the samples.
func readInspectJSON(file *os.File, notes *findings) (log inspectFile, err error) {
	fields := map[string]json.RawMessage{}
	whole, tooLarge := walkJSON(file, func(key string, value json.RawMessage) bool {
		switch key {
		case "version", "status", "eval", "plan", "results", "stats", "error":
			fields[key] = value
		}
		return true
	})
	if tooLarge {
		return log, recordTooLarge("a sample or field of " + file.Name())
	} else if !whole {
		notes.lose("the file is cut short or damaged", "")
	}
	if header, err := json.Marshal(fields); err != nil || !usable(json.Unmarshal(header, &log.header)) {
		log.header = inspectHeader{}
	}
	log.samples = func(yield func(string, func(any) error) bool) {
		count := 0
		walkJSON(file, func(key string, sample json.RawMessage) bool {
			if key != "samples" {
				return true
			}
			count++
			return yield(fmt.Sprint("sample ", count), func(value any) error { return json.Unmarshal(sample, value) })
		})
	}
	return log, nil
}

// walkJSON yields an object's values, and the items of "samples" one at a time, for
// as long as the text is JSON and no value is larger than maxRecord.
func walkJSON(file *os.File, yield func(key string, value json.RawMessage) bool) (whole, tooLarge bool) {
	budget := &io.LimitedReader{R: pythonJSON(io.NewSectionReader(file, 0, math.MaxInt64)), N: maxRecord}
	decoder := json.NewDecoder(budget)
	next := func() json.Token {
		token, _ := decoder.Token()
		return token
	}
	step := func(key string) bool {
		budget.N = maxRecord
		var value json.RawMessage
		return decoder.Decode(&value) == nil && yield(key, value)
	}
	ok := next() == json.Delim('{')
	for ok && decoder.More() {
		if key, _ := next().(string); key != "samples" {
			ok = step(key)
		} else if next() == json.Delim('[') {
			for ok && decoder.More() {
				ok = step(key)
			}
			ok = ok && next() == json.Delim(']')
		}
	}
	return ok && next() == json.Delim('}'), budget.N <= 0
}

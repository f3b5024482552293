package logs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

// inspectFile is a log in either of Inspect's two containers.
type inspectFile struct {
	header inspectHeader
	// samples visits each sample's place, with the means to decode it.
	samples func(visit func(place string, decode func(any) error) error) error
	close   func()
}

func openInspectFile(path string, notes *findings) (*inspectFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, steelyard.Invalidf("%w", err)
	}
	open := openInspectJSON
	if isArchive(file) {
		open = openInspectArchive
	}
	log, err := open(file, notes)
	if err != nil {
		file.Close()
		return nil, err
	}
	switch {
	case log.header.Eval.Task == "" || log.header.Eval.Model == "":
		err = steelyard.Invalidf("%s is not an Inspect log, or its header is cut short or is not valid JSON; "+
			"name an .eval or .json log, or the folder that holds evalscope's predictions/ and reviews/", path)
	case log.header.Version > inspectFormat:
		err = steelyard.Invalidf("%s has log format %d and this Steelyard reads up to %d; upgrade Steelyard", path, log.header.Version, inspectFormat)
	default:
		return log, nil
	}
	log.close()
	return nil, err
}

// usable reports whether a header was decoded, but for fields of unexpected types.
func usable(err error) bool {
	var mistyped *json.UnmarshalTypeError
	return err == nil || errors.As(err, &mistyped)
}

func openInspectArchive(file *os.File, notes *findings) (*inspectFile, error) {
	a, err := openArchive(file)
	if err != nil {
		return nil, err
	}
	if a.cut {
		notes.lose("the file is cut short", "")
	}
	log := &inspectFile{close: a.close}
	for _, name := range []string{headerMember, startMember} {
		if m, ok := a.find(name); ok && usable(a.decode(m, &log.header)) {
			break
		}
	}
	log.samples = func(visit func(string, func(any) error) error) error {
		for _, m := range a.members {
			if strings.HasPrefix(m.name, samplesDir) && strings.HasSuffix(m.name, ".json") {
				if err := visit(m.name, func(value any) error { return a.decode(m, value) }); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return log, nil
}

// openInspectJSON walks the file twice, since parts of the header may follow the samples.
func openInspectJSON(file *os.File, notes *findings) (*inspectFile, error) {
	fields := map[string]json.RawMessage{}
	whole, err := walkJSON(file, func(key string, value json.RawMessage) error {
		switch key {
		case "version", "status", "eval", "plan", "results", "stats", "error":
			fields[key] = value
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if !whole {
		notes.lose("the file is cut short or damaged", "")
	}
	log := &inspectFile{close: func() { file.Close() }}
	if header, err := json.Marshal(fields); err != nil || !usable(json.Unmarshal(header, &log.header)) {
		log.header = inspectHeader{}
	}
	log.samples = func(visit func(string, func(any) error) error) error {
		count := 0
		_, err := walkJSON(file, func(key string, sample json.RawMessage) error {
			if key != "samples" {
				return nil
			}
			count++
			return visit(fmt.Sprint("sample ", count), func(value any) error { return json.Unmarshal(sample, value) })
		})
		return err
	}
	return log, nil
}

// walkJSON visits an object's values, and the items of "samples" one at a time.
// It stops without an error where the text stops being JSON.
func walkJSON(file *os.File, visit func(key string, value json.RawMessage) error) (whole bool, err error) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return false, err
	}
	budget := &io.LimitedReader{R: pythonJSON(file), N: maxRecord}
	decoder := json.NewDecoder(budget)
	next := func() json.Token {
		token, _ := decoder.Token()
		return token
	}
	// step visits one value, and reports whether the walk can go on.
	step := func(key string) bool {
		budget.N = maxRecord
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			if budget.N <= 0 {
				err = recordTooLarge(fmt.Sprintf("%q in %s", key, file.Name()))
			}
			return false
		}
		err = visit(key, value)
		return err == nil
	}
	if next() != json.Delim('{') {
		return false, nil
	}
	for decoder.More() {
		key, _ := next().(string)
		if key != "samples" {
			if !step(key) {
				return false, err
			}
		} else if next() == json.Delim('[') {
			for decoder.More() {
				if !step(key) {
					return false, err
				}
			}
			next()
		}
	}
	return next() == json.Delim('}'), nil
}

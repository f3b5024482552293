// Package replay serves recorded replies from a file.
//
// Each record has an "id" and a "response", or the "code" of the DS-1000
// authors' answer files, where a list holds one answer an epoch and a file with
// no ids is in problem order. "epoch" and "benchmark" narrow what a record
// answers; the narrowest record wins. An export also says which question each
// record answers, and [File.Pair] goes by that.
package replay

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/data/textfile"
	"github.com/steelyard-eval/steelyard/internal/model/reasoning"
)

// File is a checked file of replies. It holds where each lies, not its text.
type File struct {
	text    *textfile.File
	replies map[key]entry
	// The keys of claims have no epoch.
	claims map[key]*claim
}

// key says what a reply answers. An empty benchmark or a zero epoch means any.
type key struct {
	benchmark, id string
	epoch         int
}

type entry struct {
	text, reasoning place
	stop            steelyard.StopReason
}

// place is where a text lies in the file.
type place struct {
	span textfile.Span
	kind textfile.Kind
}

// Open reads the whole file, and refuses a bad line or a duplicate id.
func Open(path string) (*File, error) {
	text, err := textfile.Open(path)
	if err != nil {
		return nil, fmt.Errorf("replay file %w", err)
	}
	f := &File{text: text, replies: map[key]entry{}, claims: map[key]*claim{}}
	if err := f.index(); err != nil {
		text.Close()
		return nil, fmt.Errorf("replay file %w", err)
	}
	return f, nil
}

func (f *File) index() error {
	position, byPosition := 0, false
	for record, err := range f.text.JSON() {
		if err != nil {
			return err
		}
		k, answer, err := parse(record.Value)
		if position == 0 {
			byPosition = k.id == ""
		}
		switch {
		case err != nil:
		case byPosition != (k.id == ""):
			err = errors.New(`some lines have an "id" and some have none; give one to every line`)
		case byPosition:
			k.id = strconv.Itoa(position)
			fallthrough
		default:
			err = cmp.Or(f.add(k, answer, record), f.addClaim(k, record))
		}
		if err != nil {
			return steelyard.Invalidf("%s: %w", f.text.Where(record.Line), err)
		}
		position++
	}
	if position == 0 {
		return steelyard.Invalidf("%s holds no reply", f.text.Path)
	}
	return nil
}

func parse(record textfile.Value) (key, textfile.Value, error) {
	var problems []error
	member := func(name string) (textfile.Value, bool) {
		v, found, err := record.Member(name)
		problems = append(problems, err)
		return v, found
	}
	scalar := func(name string) string {
		v, _ := member(name)
		text, err := v.Text()
		if err != nil {
			problems = append(problems, fmt.Errorf("%q: %w", name, err))
		}
		if v.Kind == textfile.Literal {
			return wholeNumber(text)
		}
		return strings.TrimSpace(text)
	}

	k := key{benchmark: scalar("benchmark"), id: scalar("id")}
	if epoch := scalar("epoch"); epoch != "" {
		var err error
		if k.epoch, err = strconv.Atoi(epoch); err != nil || k.epoch < 1 {
			problems = append(problems, fmt.Errorf(`"epoch" must be a whole number from 1, not %.40q`, epoch))
		}
	}
	answer, isResponse := member("response")
	isCode := false
	if !isResponse {
		answer, isCode = member("code")
	}
	switch err := errors.Join(problems...); {
	case err != nil:
		return k, answer, err
	case !isResponse && !isCode:
		return k, answer, fmt.Errorf(`there is no "response" (or "code") among its keys: %.200s`, fmt.Sprintf("%q", record.Keys()))
	case isResponse && k.id == "":
		return k, answer, fmt.Errorf(`there is no "id" to say which sample it answers; its keys are %.200s`, fmt.Sprintf("%q", record.Keys()))
	case isResponse && answer.Kind == textfile.Array:
		return k, answer, errors.New(`"response" is a list; give each epoch a line of its own`)
	}
	return k, answer, nil
}

// wholeNumber undoes what pandas does to a column of integers: 7.0 is 7.
func wholeNumber(text string) string { return strings.TrimSuffix(text, ".0") }

func (f *File) add(k key, answer textfile.Value, record textfile.Record) error {
	if answer.Kind != textfile.Array {
		return f.addOne(k, answer, record)
	}
	if k.epoch != 0 && len(answer.Items) > 1 {
		return errors.New(`a list under "code" holds one answer an epoch, so the line cannot also name an "epoch"`)
	}
	for i, item := range answer.Items {
		if err := f.addOne(key{k.benchmark, k.id, max(k.epoch, i+1)}, item, record); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) addOne(k key, answer textfile.Value, record textfile.Record) error {
	if _, err := answer.Text(); err != nil {
		return fmt.Errorf("the reply: %w", err)
	}
	if first, twice := f.replies[k]; twice {
		return fmt.Errorf(`duplicate id %.80q, first seen on line %d; remove one, or give each its own "epoch"`, k.id, first.text.span.Line)
	}
	thinking := optional(record.Value, "reasoning")
	e := entry{text: place{answer.Span(record.Line), answer.Kind}, reasoning: place{thinking.Span(record.Line), thinking.Kind}}
	if stop := steelyard.StopReason(optionalText(record.Value, "stop")); stop == steelyard.StopMaxTokens || stop == steelyard.StopFiltered {
		e.stop = stop
	}
	f.replies[k] = e
	return nil
}

// optional finds a key that another program's file may use for something else.
// It is Null unless the key holds a string.
func optional(record textfile.Value, name string) textfile.Value {
	if v, _, err := record.Member(name); err == nil && v.Kind == textfile.String {
		return v
	}
	return textfile.Value{}
}

func optionalText(record textfile.Value, name string) string {
	text, _ := optional(record, name).Text()
	return text
}

// Reply is a recorded reply.
type Reply struct {
	// Reasoning is what came apart from the text.
	Text, Reasoning string
	// Stop is empty unless the reply was cut short or filtered.
	Stop steelyard.StopReason
}

func (f *File) reply(benchmark, id string, epoch int) (Reply, bool, error) {
	for _, id := range []string{id, wholeNumber(id)} {
		for _, k := range []key{{benchmark, id, epoch}, {benchmark, id, 0}, {"", id, epoch}, {"", id, 0}} {
			if e, found := f.replies[k]; found {
				text, errText := f.read(e.text)
				thinking, errReasoning := f.read(e.reasoning)
				// An export's reasoning ends with that which is still in the text.
				inline, _ := reasoning.Split(text)
				return Reply{text, strings.TrimSpace(strings.TrimSuffix(thinking, inline)), e.stop}, e.text.kind != textfile.Null, cmp.Or(errText, errReasoning)
			}
		}
	}
	return Reply{}, false, nil
}

func (f *File) read(p place) (text string, err error) {
	if p.kind == textfile.Null {
		return "", nil
	}
	raw, err := f.text.Read(p.span)
	if err == nil {
		text, err = textfile.Value{Kind: p.kind, Raw: raw}.Text()
	}
	if err != nil {
		return "", fmt.Errorf("replay file %s: %w", f.text.Where(int(p.span.Line)), err)
	}
	return text, nil
}

// Close releases the file.
func (f *File) Close() error { return f.text.Close() }

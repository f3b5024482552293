package serve

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/grade"
)

const mostInList = 4096

type gradeRequest struct {
	Benchmark string  `json:"benchmark"`
	ID        *id     `json:"id"`
	Response  *string `json:"response"`
	Evidence  bool    `json:"evidence"`
}

// id is a string, or a number as it was written: a table's column of ids is often numeric.
type id string

func (i *id) UnmarshalJSON(text []byte) error {
	var number json.Number
	if json.Unmarshal(text, &number) == nil {
		*i = id(number)
		return nil
	}
	return json.Unmarshal(text, (*string)(i))
}

func (s *service) grade(w http.ResponseWriter, r *http.Request, body []byte) error {
	asked, isList, err := decodeGradeRequests(body)
	if err != nil {
		return err
	}
	requests := make([]grade.Request, len(asked))
	for i, request := range asked {
		requests[i] = grade.Request{Benchmark: request.Benchmark, ID: string(*request.ID), Response: *request.Response}
	}
	verdicts, err := s.Grader.GradeAll(r.Context(), requests)
	if err != nil {
		return err
	}
	for i := range verdicts {
		verdicts[i].Explanation = s.Spell(verdicts[i].Explanation)
		if !asked[i].Evidence {
			verdicts[i].Evidence = nil
		}
		s.metrics.graded(asked[i].Benchmark, verdicts[i].Outcome)
	}
	if isList {
		return writeJSON(w, http.StatusOK, verdicts)
	}
	return writeJSON(w, http.StatusOK, verdicts[0])
}

func decodeGradeRequests(body []byte) (requests []gradeRequest, isList bool, err error) {
	if !bytes.HasPrefix(body, []byte("[")) {
		request, err := decodeGradeRequest(body)
		return []gradeRequest{request}, false, err
	}
	// An array drops what does not fit, so a list of millions takes no memory.
	items := new([mostInList + 1]json.RawMessage)
	if err := decode(body, items); err != nil {
		return nil, true, err
	}
	if items[mostInList] != nil {
		return nil, true, refusef(http.StatusRequestEntityTooLarge, "a list may hold %d responses; send fewer at once", mostInList)
	}
	for i := 0; items[i] != nil; i++ {
		request, err := decodeGradeRequest(items[i])
		if err != nil {
			return nil, true, fmt.Errorf("item %d of the list: %w", i+1, err)
		}
		requests = append(requests, request)
	}
	return requests, true, nil
}

func decodeGradeRequest(text []byte) (request gradeRequest, err error) {
	if err = decode(text, &request); err == nil && (request.ID == nil || request.Response == nil) {
		err = steelyard.Invalidf(`a request needs both "id" and "response"`)
	}
	return request, err
}

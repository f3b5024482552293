package eval

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/model/provider"
	"github.com/steelyard-eval/steelyard/internal/model/replay"
)

const (
	mockModel      = "mockllm/model"
	referenceModel = "reference"
	// noModel is the name in an attempt that needs none and was given none.
	noModel = "none"

	// localConcurrency is for models that cost no time: enough rows at once to
	// share each of the store's syncs.
	localConcurrency = 128
	// customConcurrency is for a model of the caller's, whose limits are unknown.
	customConcurrency = 8
)

// model is an open model of any kind. Its methods accept a nil receiver.
type model struct {
	config Model
	// At most one of these is set.
	client   *provider.Client
	replies  *replay.File
	mockText *string

	// pairings says which of the replies answers each sample of a plan.
	pairings map[*plan]*replay.Pairing
}

func (m Model) served() bool { return m.Custom != nil || m.APIURL != "" || m.BaseURL != "" }

func (m Model) replayFile() (string, bool) {
	file, ok := strings.CutPrefix(m.Name, "replay:")
	return file, ok && !m.served()
}

func (m Model) builtIn() bool {
	_, replays := m.replayFile()
	return replays || !m.served() && (m.Name == referenceModel || m.Name == mockModel)
}

// followsPrompt is false for a model whose replies answer no protocol in particular.
func (m Model) followsPrompt() bool { return !m.builtIn() || m.Name == referenceModel }

// portableName is the name with any file in it made absolute.
func (m Model) portableName() string {
	if file, ok := m.replayFile(); ok {
		return "replay:" + absolute(file)
	}
	if file, ok := strings.CutPrefix(m.Name, "llamacpp/"); ok && !m.served() {
		if exists(file) {
			return "llamacpp/" + absolute(file)
		}
	}
	return m.Name
}

// withoutSecrets drops the parts of an address that may hold a key.
func withoutSecrets(address string) string {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return ""
	}
	query := parsed.Query()
	query.Del("api-version")
	if parsed.User == nil && len(query) == 0 {
		return address
	}
	parsed.User, parsed.RawQuery = nil, ""
	return parsed.String()
}

func (a *attempt) openModel() error {
	c := &a.config
	if !slices.ContainsFunc(a.plans, func(p *plan) bool { return p.asks && !p.benchmark.Maintenance }) {
		c.Model.Name = cmp.Or(c.Model.Name, noModel)
		return nil
	}
	if c.Model.Name == "" {
		return steelyard.Invalidf("no model was named; give --model or set STEELYARD_MODEL (--model reference needs no key)")
	}
	m := &model{config: c.Model}
	var err error
	switch {
	case c.Model.Custom != nil:
	case c.Model.builtIn():
		err = m.openBuiltIn(a.plans)
	default:
		m.client, err = provider.Open(provider.Config{
			Model: c.Model.Name, Args: c.Model.Args, APIURL: c.Model.APIURL, BaseURL: c.Model.BaseURL, APIKey: c.Model.APIKey,
			UnconfirmedAddress: a.foreignAddress(),
			Stream:             c.Model.Stream, ExtraBody: c.Model.ExtraBody, Headers: c.Model.Headers,
			MaxConnections: c.Model.MaxConnections, RPM: c.Model.RPM, MaxRetries: c.Model.MaxRetries,
			Timeout: c.Model.Timeout, AttemptTimeout: c.Model.AttemptTimeout, WaitForServer: c.Model.WaitForServer,
			DryRun: c.DryRun != nil, CacheDir: c.CacheDir, Getenv: c.Getenv, Notify: a.notify,
		})
	}
	if err == nil {
		a.model = m
	}
	return err
}

func (m *model) openBuiltIn(plans []*plan) error {
	var declared []steelyard.Param
	if m.config.Name == mockModel {
		declared = []steelyard.Param{{Name: "output", Default: "Default output from " + mockModel}}
	}
	args, err := steelyard.ResolveParams(declared, m.config.Args)
	if err != nil {
		return fmt.Errorf("-M for %s: %w", m.config.Name, err)
	}
	switch file, replays := m.config.replayFile(); {
	case replays:
		m.replies, err = replay.Open(file)
	case m.config.Name == mockModel:
		m.mockText = new(args["output"])
	default:
		for _, p := range plans {
			if p.task.Reference == nil && !p.benchmark.Maintenance {
				return steelyard.Invalidf("%s has no reference answers; choose another --model", p.benchmark.Name)
			}
		}
	}
	return err
}

func (m *model) answering(p *plan, sample steelyard.Sample) steelyard.Model {
	switch {
	case m.config.Custom != nil:
		return m.config.Custom
	case m.client != nil:
		return m.client
	case m.mockText != nil:
		return recorded{text: *m.mockText}
	case m.replies != nil:
		return replayed{m.pairings[p]}
	default:
		return recorded{text: p.task.Reference(sample), submits: true}
	}
}

// connections is how many samples may be with the model. With spare, a few more
// wait their turn, which is how an adaptive limit learns that it could rise.
func (m *model) connections(spare bool) int {
	switch {
	case m.config.MaxConnections > 0 && !m.config.builtIn():
		return m.config.MaxConnections
	case m.config.Custom != nil:
		return customConcurrency
	case m.client == nil:
		return localConcurrency
	}
	status := m.client.Status()
	if !spare {
		return status.Limit
	}
	// A call that pauses between tries holds no connection.
	return status.Limit + min(status.Waiting, status.Limit) + status.Limit/4 + 1
}

func (m *model) status() string {
	if m == nil || m.client == nil {
		return ""
	}
	status := m.client.Status()
	var calls, retries string
	if status.InFlight > 0 {
		calls = fmt.Sprintf("%d in flight", status.InFlight)
	}
	if status.Retries > 0 {
		retries = fmt.Sprintf("%d retries", status.Retries)
	}
	return joinWords(calls, retries, status.Slowest)
}

func joinWords(phrases ...string) string {
	return strings.Join(slices.DeleteFunc(phrases, func(s string) bool { return s == "" }), ", ")
}

func (m *model) endpoint() string {
	if m == nil || m.client == nil {
		return ""
	}
	return m.client.Endpoint()
}

func (m *model) adjustments() []string {
	if m == nil || m.client == nil {
		return nil
	}
	return m.client.Adjustments()
}

func (m *model) close() error {
	switch {
	case m == nil:
		return nil
	case m.client != nil:
		return m.client.Close()
	case m.replies != nil:
		return m.replies.Close()
	default:
		return nil
	}
}

// recorded is a model that always says the same.
type recorded struct {
	text string
	// submits hands the text to an agent's submit tool, if one is offered.
	submits bool
}

func (r recorded) Generate(_ context.Context, req steelyard.GenerateRequest) (steelyard.Reply, error) {
	if r.submits && slices.ContainsFunc(req.Tools, func(tool steelyard.Tool) bool { return tool.Name == "submit" }) {
		call := steelyard.ToolCall{ID: "call_1", Name: "submit", Arguments: asJSON(map[string]string{"answer": r.text})}
		message := steelyard.Message{Role: steelyard.RoleAssistant, ToolCalls: []steelyard.ToolCall{call}}
		return steelyard.Reply{Message: message, Stop: steelyard.StopToolCalls}, nil
	}
	return steelyard.Reply{Message: steelyard.NewMessage(steelyard.RoleAssistant, r.text), Stop: steelyard.StopFinished}, nil
}

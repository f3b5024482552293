package eval

import (
	"io"
	"time"

	"github.com/steelyard-eval/steelyard"
)

// Config describes a run. Only Tasks and Model are required.
//
// Its JSON form, which leaves out secrets and whatever belongs to one machine or
// one attempt, is what a run stores so that it can be resumed.
type Config struct {
	Tasks []Task `json:"tasks"`
	Model Model  `json:"model"`
	// Generation overrides the protocol's settings, field by field.
	Generation steelyard.Generation `json:"generation"`
	// SystemMessage goes before the prompt, in place of the protocol's own.
	SystemMessage string    `json:"system_message,omitempty"`
	Solver        Solver    `json:"solver"`
	Selection     Selection `json:"selection"`
	// Epochs is how many times each sample is asked (default 1), and Reducers
	// names further ways to combine them: mean, max, majority or pass_at_K.
	Epochs   int      `json:"epochs"`
	Reducers []string `json:"reducers,omitempty"`
	// Seed starts shuffles, generated data and the tests' random generators
	// (default 42). It is not sent to the model.
	Seed *int64 `json:"seed"`
	// Hub is "huggingface", "modelscope", or empty for whichever answers.
	Hub     string  `json:"hub,omitempty"`
	Sandbox Sandbox `json:"sandbox"`
	Budget  Budget  `json:"budget"`
	// FailOnError stops the run at that many errors in a task or, below 1, at
	// that fraction of its rows. At 0, errors never stop it.
	FailOnError float64           `json:"fail_on_error,omitempty"`
	Tags        map[string]string `json:"tags,omitempty"`
	// NoCache reuses no verdict from another run.
	NoCache bool `json:"no_cache,omitempty"`
	// NoImages keeps no copy of the images in the run, which then cannot show them.
	NoImages bool `json:"no_images,omitempty"`

	// Out is the run's folder; a run that is there is continued. If it is empty,
	// a new folder is made in RunsDir (default "runs").
	Out     string `json:"-"`
	RunsDir string `json:"-"`
	Mode    Mode   `json:"-"`
	// NoScore collects replies only.
	NoScore bool `json:"-"`
	// DryRun, if set, receives the first request and the run's size, and nothing
	// is sent or stored.
	DryRun io.Writer `json:"-"`

	// CacheDir defaults to STEELYARD_CACHE, else the user's cache folder.
	CacheDir string `json:"-"`
	// Getenv defaults to the process's variables, then the nearest .env file.
	Getenv func(string) string `json:"-"`
	Notify steelyard.Notify    `json:"-"`
	// Progress is called several times a second, never concurrently.
	Progress func(Progress) `json:"-"`

	// origin is the run that [StoredConfig] read.
	origin string
}

// Mode says what to do with the run in [Config.Out].
type Mode int

const (
	// Start begins a run, or continues one whose settings agree.
	Start Mode = iota
	// Resume finishes a run, given its [StoredConfig]. It needs no data or model
	// once every reply is stored, and accepts a new server address.
	Resume
	// Rescore judges a run's replies again under the tasks' parameters. It calls
	// no model, and keeps the earlier scores.
	Rescore
)

// Task is a benchmark with its parameters.
type Task struct {
	Benchmark steelyard.Benchmark `json:"-"`
	Params    map[string]string   `json:"params,omitempty"`
	// Data is a local copy of the data set, used in place of the hub.
	Data string `json:"data,omitempty"`
}

// Model names a model and says how to call it.
type Model struct {
	// Name is openai/NAME or another prefixed name, any name with APIURL, or one
	// of mockllm/model, reference and replay:FILE. It defaults to
	// STEELYARD_MODEL, else INSPECT_EVAL_MODEL.
	Name string `json:"name"`
	// Custom, if set, is called in place of any provider, and Name only labels it.
	Custom steelyard.Model `json:"-"`
	// Args are the provider's own settings.
	Args map[string]string `json:"args,omitempty"`
	// APIURL is an OpenAI-compatible server, which is sent Name as it is.
	// BaseURL instead moves a prefixed name's provider to another address.
	APIURL  string `json:"api_url,omitempty"`
	BaseURL string `json:"base_url,omitempty"`
	// Confirmed vouches for an address that came from a [StoredConfig]. Unless this
	// user has named it for that run before, it gets no key from the variables otherwise.
	Confirmed bool `json:"-"`
	// APIKey defaults to STEELYARD_API_KEY, else the provider's usual variable.
	APIKey    string            `json:"-"`
	Headers   map[string]string `json:"-"`
	ExtraBody map[string]any    `json:"extra_body,omitempty"`
	Stream    bool              `json:"stream,omitempty"`

	// MaxConnections caps the calls in flight; at 0 the server's limit is found.
	MaxConnections int  `json:"max_connections,omitempty"`
	RPM            int  `json:"rpm,omitempty"`
	MaxRetries     *int `json:"max_retries,omitempty"`
	// Timeout bounds a call with its retries, and AttemptTimeout one try.
	Timeout        time.Duration `json:"timeout,omitempty"`
	AttemptTimeout time.Duration `json:"attempt_timeout,omitempty"`
	// WaitForServer is how long to wait for a server that is still loading.
	WaitForServer time.Duration `json:"wait_for_server,omitempty"`
}

// Solver says how a response is got from the model.
type Solver struct {
	// Name is "generate" (the default: one call) or "react".
	Name   string            `json:"name,omitempty"`
	Params map[string]string `json:"params,omitempty"`
	// Custom, if set, is the solver, and Name only labels it.
	Custom steelyard.Solver `json:"-"`
}

// Selection picks samples after the benchmark's own filters: by id, then the
// shuffle, then the limit, which counts within each subset.
type Selection struct {
	// IDs are sample ids or glob patterns.
	IDs []string `json:"ids,omitempty"`
	// Shuffle replaces the benchmark's own order with the shuffle of
	// ShuffleSeed, which is drawn and recorded if it is nil.
	Shuffle     bool   `json:"shuffle,omitempty"`
	ShuffleSeed *int64 `json:"shuffle_seed,omitempty"`
	// Limit takes that many samples after the first Skip, and Fraction that
	// share of them, rounded down. Both are 0 for all.
	Skip     int     `json:"skip,omitempty"`
	Limit    int     `json:"limit,omitempty"`
	Fraction float64 `json:"fraction,omitempty"`
}

// Sandbox says where answers run. A zero field takes its default.
type Sandbox struct {
	// Kind is auto, native, namespaces, landlock, podman or docker.
	Kind    string `json:"kind,omitempty"`
	Workers int    `json:"-"`
	// Python is an interpreter to use in place of the pinned environment.
	Python string `json:"python,omitempty"`
	// Image, BaseImage and RecipeDir choose a container's image.
	Image     string `json:"image,omitempty"`
	BaseImage string `json:"base_image,omitempty"`
	RecipeDir string `json:"recipe_dir,omitempty"`
	// Confirmed vouches for those four, if they came from a [StoredConfig]. Unless this
	// user has named them for that run before, they are refused otherwise.
	Confirmed bool `json:"-"`

	// The limits on one answer. Timeout defaults to the protocol's.
	Timeout     time.Duration `json:"timeout,omitempty"`
	MemoryBytes int64         `json:"memory_bytes,omitempty"`
	Processes   int           `json:"processes,omitempty"`
	DiskBytes   int64         `json:"disk_bytes,omitempty"`
	OutputBytes int64         `json:"output_bytes,omitempty"`

	// Temporal is the HOST:PORT of a Temporal server, whose workers then run
	// the answers.
	Temporal          string `json:"-"`
	TemporalNamespace string `json:"-"`
	TemporalTaskQueue string `json:"-"`
}

// Budget bounds what a run spends over all its attempts. It may be passed by the
// requests in flight, and no more.
type Budget struct {
	// InputPrice and OutputPrice are dollars for a million tokens. Without
	// them, the cost is unknown.
	InputPrice  *float64 `json:"input_price,omitempty"`
	OutputPrice *float64 `json:"output_price,omitempty"`
	// MaxCost, in dollars, and MaxTokens are 0 for no bound.
	MaxCost   float64 `json:"max_cost,omitempty"`
	MaxTokens int64   `json:"max_tokens,omitempty"`
}

// Progress is the state of the task in hand. Its counts are of rows: one sample
// in one epoch.
type Progress struct {
	// Dir is the run's folder.
	Dir       string
	Benchmark string
	Total     int
	// Done rows are as far as this attempt will take them. Errors are among
	// them, and so are the Judged, of which Correct passed.
	Done    int
	Errors  int
	Judged  int
	Correct int
	// Answered rows have a stored reply.
	Answered int
	// Detail says what the model and the sandbox are doing, for a person.
	Detail string
	// Finished marks the task's last report.
	Finished bool
}

package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"go.yaml.in/yaml/v4"

	"github.com/steelyard-eval/steelyard"
)

// modelEntry is one model of several. In a file, its keys are these flags' names.
type modelEntry struct {
	Model     string `required:""`
	Name      string
	APIKeyEnv string `name:"api-key-env"`

	Server     serverFlags     `embed:""`
	Connection connectionFlags `embed:""`
	Generation generationFlags `embed:""`
	Spending   spendingFlags   `embed:""`
	Params     []string        `name:"param" sep:"none"`
	Tag        []string        `sep:"none"`
}

// readModels reads a list in YAML or JSON, whose items are names or mappings.
func readModels(path string) ([]modelEntry, error) {
	const mostBytes, mostModels = 1 << 20, 500
	file, err := os.Open(path)
	if err != nil {
		return nil, steelyard.Invalidf("--models: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, mostBytes+1))
	if err != nil || len(text) > mostBytes {
		return nil, steelyard.Invalidf("--models takes a file of at most 1 MiB, and %s is none", path)
	}
	var wrapped struct{ Models []yaml.Node }
	if yaml.Unmarshal(text, &wrapped) != nil {
		if err := yaml.Unmarshal(text, &wrapped.Models); err != nil {
			return nil, steelyard.Invalidf("%s is not a list of models in YAML or JSON; begin each with \"- model: NAME\" (%w)", path, err)
		}
	}
	if n := len(wrapped.Models); n == 0 || n > mostModels {
		return nil, steelyard.Invalidf("%s lists %d models; list from 1 to %d, each beginning with \"- model: NAME\"", path, n, mostModels)
	}
	entries := make([]modelEntry, len(wrapped.Models))
	for i, node := range wrapped.Models {
		if err := entries[i].read(node); err != nil {
			return nil, steelyard.Invalidf("%s:%d: %w", path, node.Line, err)
		}
	}
	return entries, nil
}

func (e *modelEntry) read(node yaml.Node) error {
	var fields map[string]any
	if node.Kind == yaml.ScalarNode {
		fields = map[string]any{"model": node.Value}
	} else if err := node.Decode(&fields); err != nil {
		return fmt.Errorf("a model is a name, or keys such as model and api_url, each given once (%w)", err)
	}
	parser, err := kong.New(e, kong.NoDefaultHelp())
	if err != nil {
		return err
	}
	var keys, args []string
	for _, flag := range parser.Model.Flags {
		keys = append(keys, strings.ReplaceAll(flag.Name, "-", "_"))
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		name := strings.ReplaceAll(strings.ToLower(key), "-", "_")
		if singular := strings.TrimSuffix(name, "s"); slices.Contains(keys, singular) {
			name = singular // tags, params and headers
		}
		if !slices.Contains(keys, name) {
			return steelyard.Unknown("key", key, keys)
		}
		values, err := flagValues(name, fields[key])
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		for _, value := range values {
			args = append(args, "--"+strings.ReplaceAll(name, "_", "-")+"="+value)
		}
	}
	_, err = parser.Parse(args)
	return err
}

// flagValues writes a value as it would be typed, once for each use of its flag.
func flagValues(key string, value any) (values []string, err error) {
	switch v := value.(type) {
	case nil:
	case []any:
		for _, item := range v {
			values = append(values, fmt.Sprint(item))
		}
	case map[string]any:
		if key == "extra_body" {
			object, err := json.Marshal(v)
			return []string{string(object)}, err
		}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			values = append(values, fmt.Sprintf("%s=%v", name, v[name]))
		}
	default:
		values = []string{fmt.Sprint(v)}
	}
	return values, nil
}

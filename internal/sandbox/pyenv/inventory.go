package pyenv

import (
	"bytes"
	"context"
	_ "embed" // for the inventory script
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/term"
)

// RecipeVariable holds, in a sandbox, a space-separated package list that takes
// the place of the one that [InspectSandbox] is given. It lets an edited recipe
// be checked against its own pins.
const RecipeVariable = "STEELYARD_RECIPE_PINS"

const (
	pinsVariable   = "STEELYARD_PINS"
	inventoryLimit = 2 * time.Minute
)

//go:embed inventory.py
var inventoryScript string

// Inventory is what an interpreter has, set against a package list.
type Inventory struct {
	Packages []string `json:"packages"`
	// Installed maps each pinned name to its version, or to "" if it is missing.
	Installed  map[string]string `json:"installed"`
	Python     string            `json:"python"`
	Executable string            `json:"executable"`
	// Digest identifies all that is installed, pinned or not.
	Digest string `json:"digest"`
	// Differences says in a sentence what is not installed as pinned, if anything.
	Differences string `json:"-"`
}

// Inspect takes the inventory of a user's own interpreter, given as a path, the
// folder of an environment, or a name on PATH. It sees what a sandbox would:
// neither PYTHONPATH nor the user's site folder.
func Inspect(ctx context.Context, python string, packages []string) (Inventory, error) {
	path := python
	if info, err := os.Stat(python); err == nil && info.IsDir() {
		path = Env{Dir: python}.Python()
	}
	path, err := exec.LookPath(path)
	if err != nil {
		return Inventory{}, steelyard.Invalidf("eval.Sandbox.Python %s: %w", python, errors.Unwrap(err))
	}
	limited, cancel := context.WithTimeout(ctx, inventoryLimit)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(limited, path, "-I", "-B", "-c", inventoryScript)
	cmd.Env = append(os.Environ(), pinsVariable+"="+strings.Join(packages, " "), RecipeVariable+"=")
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	output, err := cmd.Output()
	if ctx.Err() != nil {
		return Inventory{}, context.Cause(ctx)
	}
	var inventory Inventory
	if err == nil {
		inventory, err = parseInventory(string(output))
	}
	if err != nil {
		return Inventory{}, steelyard.Invalidf("eval.Sandbox.Python %s is not a working Python 3.8 or later: %s",
			python, term.Line(err.Error()+" "+lastLine(stderr.String()), 300))
	}
	return inventory, nil
}

// InspectSandbox takes the inventory as a program in the sandbox sees it.
func InspectSandbox(ctx context.Context, box steelyard.Sandbox, packages []string) (Inventory, error) {
	execution, err := box.Run(ctx, steelyard.Program{
		Steps:     []steelyard.Step{{Name: "inventory", Source: inventoryScript}},
		Variables: map[string]string{pinsVariable: strings.Join(packages, " ")},
		Timeout:   inventoryLimit,
	})
	if err != nil {
		return Inventory{}, err
	}
	if execution.Status != steelyard.Finished {
		return Inventory{}, fmt.Errorf("list the installed packages: %s: %s", execution.Status, execution.Reason)
	}
	return parseInventory(execution.Output)
}

func parseInventory(output string) (Inventory, error) {
	var inventory Inventory
	if json.Unmarshal([]byte(lastLine(output)), &inventory) != nil || inventory.Digest == "" {
		return Inventory{}, errors.New("it did not list its packages")
	}
	pins, err := ParsePins(inventory.Packages)
	var differences []string
	for _, pin := range pins {
		if difference := pin.difference(inventory.Installed[pin.Name]); difference != "" {
			differences = append(differences, difference)
		}
	}
	inventory.Differences = strings.Join(differences, ", ")
	return inventory, err
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

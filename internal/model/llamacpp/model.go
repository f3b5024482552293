package llamacpp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/data/hub"
)

// source says where a model's files are: on this machine, or in a repository.
type source struct {
	// file is a local path, and projector the one that goes with it, if any.
	file, projector string
	// choice is a quantization or a file in repo, or empty for the usual one.
	repo, choice string
	identity     string
}

const noProjector = "none"

func parseSource(name, projector string) (source, error) {
	if rest, found := strings.CutPrefix(name, "~/"); found {
		if home, err := os.UserHomeDir(); err == nil {
			name = filepath.Join(home, rest)
		}
	}
	if projector != "" && projector != noProjector {
		if _, err := fingerprint(projector); err != nil {
			return source{}, err
		}
	}
	info, err := os.Stat(name)
	if err == nil && info.IsDir() {
		var chosen []string
		if chosen, err = chooseFiles(filesIn(name), ""); err != nil {
			return source{}, fmt.Errorf("%s: %w", name, err)
		}
		name = filepath.Join(name, chosen[0])
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return localSource(name, projector)
	}
	parts := regexp.MustCompile(`^(\w[\w.-]*/\w[\w.-]*)(?::([\w.-]+)|/(.+\.(?i:gguf)))?$`).FindStringSubmatch(name)
	if parts == nil || isGGUF(parts[1]) || parts[3] != "" && len(filesIn(filepath.Dir(name))) > 0 {
		return source{}, missingFile(name)
	}
	return source{repo: parts[1], choice: parts[2] + parts[3], projector: projector, identity: name}, nil
}

func missingFile(name string) error {
	dir := filepath.Dir(name)
	if near := slices.DeleteFunc(filesIn(dir), func(file string) bool { return !isGGUF(file) }); len(near) > 0 {
		return fmt.Errorf("in %s: %w", dir, steelyard.Unknown("model file", filepath.Base(name), near))
	}
	return steelyard.Invalidf("%q is neither a file here nor a Hugging Face repository; write llamacpp/FILE.gguf, llamacpp//ABSOLUTE/FILE.gguf or llamacpp/OWNER/REPO", name)
}

func localSource(file, projector string) (source, error) {
	if isProjector(file) {
		return source{}, steelyard.Invalidf("%s is a vision projector; name the model, and give this as eval.Model.Args mmproj=FILE", file)
	}
	digest, err := fingerprint(file)
	if err != nil {
		return source{}, err
	}
	if projector == "" {
		dir := filepath.Dir(file)
		if found := projectorFor(filepath.Base(file), filesIn(dir)); found != "" {
			projector = filepath.Join(dir, found)
		}
	}
	return source{file: file, projector: projector, identity: filepath.Base(file) + "@" + digest}, nil
}

// fingerprint checks that a file is GGUF, and tells it from another checkpoint
// saved under the same name. It samples the file, which may be tens of GB.
func fingerprint(file string) (string, error) {
	const samples, sampleSize = 64, 16 << 10
	f, err := os.Open(file)
	if err != nil {
		return "", steelyard.Invalidf("%w", err)
	}
	defer f.Close()
	magic := make([]byte, 4)
	if _, err := io.ReadFull(f, magic); err != nil || string(magic) != "GGUF" {
		return "", steelyard.Invalidf("%s is not a GGUF file; it may be a Git LFS pointer, or need llama.cpp's convert_hf_to_gguf.py", file)
	}
	size, err := f.Seek(0, io.SeekEnd)
	digest := sha256.New()
	for i := int64(0); i < samples && err == nil; i++ {
		_, err = io.Copy(digest, io.NewSectionReader(f, size/samples*i, sampleSize))
	}
	return fmt.Sprintf("%x", digest.Sum(nil)[:6]), err
}

// fetch returns the model's local files, downloading them if need be.
func (s source) fetch(ctx context.Context, cfg hub.Config) (file, projector string, err error) {
	file, projector = s.file, s.projector
	if s.repo != "" {
		snapshot, err := hub.Fetch(ctx, cfg, hub.Request{Repos: []hub.Repo{{
			Hub: hub.HuggingFace, Kind: hub.Models, ID: s.repo, Select: s.selectFiles,
		}}})
		if err != nil {
			return "", "", err
		}
		file = snapshot.Paths[0]
		if last := snapshot.Paths[len(snapshot.Paths)-1]; isProjector(last) {
			projector = last
		}
	}
	if projector == noProjector {
		projector = ""
	}
	return file, projector, nil
}

func (s source) selectFiles(paths []string) ([]string, error) {
	chosen, err := chooseFiles(paths, s.choice)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.repo, err)
	}
	if projector := projectorFor(chosen[0], paths); projector != "" && s.projector == "" {
		chosen = append(chosen, projector)
	}
	return chosen, nil
}

// chooseFiles picks one model, and returns all of its shards in order.
func chooseFiles(paths []string, choice string) ([]string, error) {
	shards := map[string][]string{}
	var models []string
	for _, p := range slices.Sorted(slices.Values(paths)) {
		if isGGUF(p) && !isProjector(p) {
			if shards[stem(p)] == nil {
				models = append(models, stem(p))
			}
			shards[stem(p)] = append(shards[stem(p)], p)
		}
	}
	if len(models) == 0 {
		return nil, steelyard.Invalidf("it has no GGUF model; look for a repository whose name ends in -GGUF")
	}
	wanted := []string{choice}
	if choice == "" {
		if len(models) == 1 {
			return shards[models[0]], nil
		}
		wanted = []string{"Q4_K_M", "Q8_0", "F16", "BF16"}
	}
	for _, want := range wanted {
		matches := slices.DeleteFunc(slices.Clone(models), func(model string) bool {
			return model != stem(want) && !strings.EqualFold(quantization(model), want)
		})
		if len(matches) == 1 {
			return shards[matches[0]], nil
		}
		if len(matches) > 1 {
			return nil, steelyard.Invalidf("several files are %s; name one, such as %s", want, shards[matches[0]][0])
		}
	}
	if choice == "" {
		return nil, steelyard.Invalidf("it has several models; name one, such as %s", shards[models[0]][0])
	}
	for i, model := range models {
		if models[i] = shards[model][0]; !isGGUF(choice) {
			models[i] = cmp.Or(quantization(model), models[i])
		}
	}
	return nil, steelyard.Unknown("quantization or file", choice, models)
}

// projectorFor picks the vision projector of a model from the files beside it.
// People keep many models in one folder, so one that is not named after the
// model counts only if all the models there are the same one.
func projectorFor(model string, paths []string) string {
	var named, others []string
	alone := true
	for _, p := range slices.Sorted(slices.Values(paths)) {
		switch {
		case !isGGUF(p):
		case !isProjector(p):
			alone = alone && family(p) == family(model)
		case family(p) == family(model):
			named = append(named, p)
		case family(p) == "" || family(p) == "model":
			others = append(others, p)
		}
	}
	if len(named) == 0 && alone {
		named = others
	}
	if len(named) == 0 {
		return ""
	}
	return named[max(0, slices.IndexFunc(named, func(p string) bool { return strings.EqualFold(quantization(stem(p)), "F16") }))]
}

func isGGUF(p string) bool { return strings.EqualFold(path.Ext(p), ".gguf") }

func isProjector(p string) bool { return strings.Contains(strings.ToLower(filepath.Base(p)), "mmproj") }

// stem is a path without its extension and shard number.
func stem(p string) string {
	return regexp.MustCompile(`(?i)(-\d{5}-of-\d{5})?\.gguf$`).ReplaceAllString(p, "")
}

// quantization returns the end of a stem, if it is like Q4_K_M or F16.
func quantization(stem string) string {
	found := regexp.MustCompile(`(?i)(?:^|[-._/])((?:UD-)?(?:[IT]?Q\d\w*|B?FP?(?:16|32)|MXFP4\w*))$`).FindStringSubmatch(stem)
	if found == nil {
		return ""
	}
	return found[1]
}

// family is what a model's quantizations and projectors have in common.
func family(p string) string {
	name := strings.Trim(strings.Replace(strings.ToLower(stem(path.Base(p))), "mmproj", "", 1), "-._")
	return strings.Trim(strings.TrimSuffix(name, quantization(name)), "-._")
}

func filesIn(dir string) []string {
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed suggests nothing
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

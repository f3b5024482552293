package dataset

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // the formats whose headers checkImage reads
	"image/jpeg"
	_ "image/png" // likewise
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	_ "golang.org/x/image/bmp" // likewise
	_ "golang.org/x/image/webp"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/data/textfile"
)

const (
	maxPixels = 100_000_000
	// longestPath is the length past which text can only be an image itself.
	longestPath = 1024
)

// checkImage reads only the header, so a small file that would unpack into
// gigabytes is refused before anything decodes it.
func checkImage(data []byte) ([]byte, error) {
	config, _, err := image.DecodeConfig(bytes.NewReader(data))
	var beyondGo jpeg.UnsupportedError
	switch {
	case errors.Is(err, image.ErrFormat):
		return nil, errors.New("not a PNG, JPEG, GIF, WebP or BMP picture")
	case err != nil && !errors.As(err, &beyondGo):
		return nil, fmt.Errorf("the picture is damaged: %w", err)
	case int64(config.Width)*int64(config.Height) > maxPixels:
		return nil, fmt.Errorf("%dx%d is more than the limit of %d million pixels; scale it down", config.Width, config.Height, maxPixels/1_000_000)
	}
	return data, nil
}

// isInline tells an image that is written out, as a data URL or base64, from a path.
func isInline(text []byte) bool {
	text = bytes.TrimLeft(text, " ")
	starts := []string{"data:", "iVBORw0KGgo", "/9j/4", "/9j/2", `\/9j\/`, "R0lGOD", "UklGR"}
	return len(text) > longestPath || slices.ContainsFunc(starts, func(s string) bool { return bytes.HasPrefix(text, []byte(s)) })
}

// isList tells several images from one that is written out, which has neither mark.
func isList(text []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(text, " "), []byte("[")) || bytes.IndexByte(text, '|') >= 0
}

func decodeInline(text string) ([]byte, error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "data:") {
		header, rest, _ := strings.Cut(text, ",")
		if !strings.HasSuffix(header, ";base64") {
			return nil, errors.New("the data URL is not base64")
		}
		text = rest
	}
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
	if err != nil {
		return nil, fmt.Errorf("the image is not whole base64 (a spreadsheet cuts cells at 32,767 characters): %w", err)
	}
	return checkImage(data)
}

// imageDir is the folder that a table's image paths start from and stay inside.
type imageDir struct {
	path     string
	resolved func() (string, error)
}

func newImageDir(dir, dataPath string) *imageDir {
	path := cmp.Or(dir, filepath.Dir(dataPath))
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return &imageDir{path, sync.OnceValues(func() (string, error) { return filepath.EvalSymlinks(path) })}
}

// images reads a cell that names one image or lists several.
func (d *imageDir) images(cell string) ([]steelyard.Image, error) {
	items, _ := SplitCell(cell)
	if isList([]byte(cell)) && d.holds(cell) {
		items = []string{cell}
	}
	var images []steelyard.Image
	for _, item := range items {
		switch {
		case strings.TrimSpace(item) == "":
		case isInline([]byte(item)):
			images = append(images, steelyard.Image{Read: func() ([]byte, error) { return decodeInline(item) }})
		default:
			image, err := d.image(item)
			if err != nil {
				return nil, err
			}
			images = append(images, image)
		}
	}
	return images, nil
}

func (d *imageDir) holds(name string) bool {
	_, err := os.Lstat(d.join(name))
	return err == nil
}

func (d *imageDir) image(name string) (steelyard.Image, error) {
	name = strings.ReplaceAll(strings.TrimSpace(name), `\`, "/")
	if strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://") {
		return steelyard.Image{}, fmt.Errorf("%.80q is a web address; download the images, and give their paths", name)
	}
	if !within(d.path, d.join(name)) {
		return steelyard.Image{}, fmt.Errorf("the image %.200q lies outside %s, the folder that images must be in", name, d.path)
	}
	return steelyard.Image{Name: name, Read: func() ([]byte, error) { return d.read(name) }}, nil
}

func (d *imageDir) join(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(d.path, name)
}

func (d *imageDir) read(name string) ([]byte, error) {
	path := d.join(name)
	data, err := d.readInside(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, fmt.Errorf("image %s: %w", path, err)
	}
	return data, nil
}

func (d *imageDir) readInside(path string) ([]byte, error) {
	root, err := d.resolved()
	if err != nil {
		return nil, err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return nil, err
	}
	if !within(root, path) && !isHubBlob(root, path) {
		return nil, fmt.Errorf("it is a link that leads outside %s, the folder that images must be in", d.path)
	}
	file, size, err := textfile.OpenRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size > textfile.MaxBytes {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", textfile.MaxBytes>>20)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, err
	}
	return checkImage(data)
}

func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// isHubBlob recognises Hugging Face's cache, where each file of a snapshot is a
// link into the same repository's blobs.
func isHubBlob(root, path string) bool {
	blobs := filepath.Dir(path)
	return filepath.Base(blobs) == "blobs" && within(filepath.Join(blobs, "..", "snapshots"), root)
}

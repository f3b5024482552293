package dataset_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/dataset"
)

var tinyPNG = sync.OnceValue(func() []byte {
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 2, 2)))
	return encoded.Bytes()
})

// picture is a PNG that noise after its end makes distinct, and hard to compress.
func picture(i, size int) []byte {
	var seed [32]byte
	binary.PutUvarint(seed[:], uint64(i))
	noise, _ := io.ReadAll(io.LimitReader(rand.NewChaCha8(seed), int64(size)))
	return append(bytes.Clone(tinyPNG()), noise...)
}

var imageFormats = []string{"a.parquet", "a.jsonl", "a.jsonl.gz", "a.json", "a.tsv", "paths.csv"}

type hubImage struct {
	Bytes []byte  `parquet:"bytes,optional,dict"`
	Path  *string `parquet:"path,optional"`
}

type hubRow struct {
	Question string    `parquet:"question"`
	Image    *hubImage `parquet:"image,optional"`
}

// writePictures writes n rows in the format that name gives, row i holding picture(i, size).
func writePictures(t testing.TB, name string, n, size int) string {
	dir := t.TempDir()
	file, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if name == "a.parquet" {
		w := parquet.NewGenericWriter[hubRow](file, parquet.MaxRowsPerRowGroup(100), parquet.Compression(&parquet.Snappy))
		defer w.Close()
		for i := range n {
			if _, err := w.Write([]hubRow{{"q", &hubImage{Bytes: picture(i, size)}}}); err != nil {
				t.Fatal(err)
			}
		}
		return file.Name()
	}
	w := bufio.NewWriter(file)
	if strings.HasSuffix(name, ".gz") {
		packed, _ := gzip.NewWriterLevel(file, gzip.HuffmanOnly)
		defer packed.Close()
		w.Reset(packed)
	}
	defer w.Flush()
	fmt.Fprint(w, map[string]string{"a.json": "[", "a.tsv": "question\timage\n", "paths.csv": "question,image\n"}[name])
	for i := range n {
		switch encoded := base64.StdEncoding.EncodeToString(picture(i, size)); name {
		case "a.tsv":
			fmt.Fprintf(w, "q\t%s\n", encoded)
		case "paths.csv":
			write(t, dir, fmt.Sprintf("png/%d.png", i), string(picture(i, size)))
			fmt.Fprintf(w, "q,png\\%d.png\n", i)
		case "a.json":
			fmt.Fprintf(w, `%s{"question": "q", "image": {"bytes": "%s", "path": null}}`, ","[:min(i, 1)], strings.ReplaceAll(encoded, "/", `\/`))
		default:
			fmt.Fprintf(w, `{"question": "q", "image": "data:image/png;base64,%s"}`+"\n", encoded)
		}
	}
	fmt.Fprint(w, map[string]string{"a.json": "]"}[name])
	return file.Name()
}

func imagesOf(table *dataset.Table) ([]steelyard.Image, error) {
	var images []steelyard.Image
	for row, err := range table.Rows() {
		if err != nil {
			return nil, err
		}
		row.Text("question")
		images = append(images, row.Images("image")...)
	}
	return images, nil
}

func openImages(t testing.TB, path string) *dataset.Table {
	table, err := dataset.Open(t.Context(), dataset.OpenRequest{Paths: []string{path}, Required: []string{"image"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { table.Close() })
	return table
}

func TestImagesAreReadInAnyOrderFromManyGoroutines(t *testing.T) {
	const n, size = 450, 1500
	for _, name := range imageFormats {
		images, err := imagesOf(openImages(t, writePictures(t, name, n, size)))
		if err != nil || len(images) != n {
			t.Fatalf("%s: %d images, %v", name, len(images), err)
		}
		var readers sync.WaitGroup
		for seed := range uint64(3) {
			readers.Go(func() {
				for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(n) {
					if got, err := images[i].Read(); !bytes.Equal(got, picture(i, size)) {
						t.Errorf("%s: image %d is another: %v", name, i, err)
						return
					}
				}
			})
		}
		readers.Wait()
	}
}

func TestShuffledParquetNeedsNoTemporaryFolder(t *testing.T) {
	images, _ := imagesOf(openImages(t, writePictures(t, "a.parquet", 600, 10)))
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(600)[:100] {
		if got, err := images[i].Read(); !bytes.Equal(got, picture(i, 10)) {
			t.Fatalf("image %d is another: %v", i, err)
		}
	}
}

func TestUnfitImagesAreRefused(t *testing.T) {
	outside := t.TempDir()
	secret := write(t, outside, "secret.png", string(tinyPNG()))
	dir := filepath.Join(outside, "data")
	write(t, dir, "notes.png", "just some text")
	write(t, dir, "cut.png", string(tinyPNG()[:20]))
	write(t, dir, "huge.gif", "GIF89a\xff\xff\xff\xff\x00\x00\x00")
	cases := map[string]string{
		"../secret.png":                 "lies outside",
		`a\..\..\secret.png`:            "lies outside",
		secret:                          "lies outside",
		"https://example.com/chart.png": "web address",
		"notes.png":                     "not a PNG",
		"cut.png":                       "damaged",
		"huge.gif":                      "65535x65535 is more than the limit",
		"absent.png":                    "absent.png: file does not exist",
		"":                              "holds no image",
		"data:image/png;base64,@@":      "line 2: the image is not whole base64",
	}
	if os.Symlink(secret, filepath.Join(dir, "link.png")) == nil {
		cases["link.png"] = "leads outside"
	}
	for cell, want := range cases {
		images, err := imagesOf(openImages(t, write(t, dir, "a.tsv", "question\timage\nq\t"+cell)))
		if err == nil {
			_, err = images[0].Read()
		}
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, fs.ErrNotExist) != (cell == "" || cell == "absent.png") {
			t.Errorf("%q: got %v, want %q", cell, err, want)
		}
	}
}

func TestImagesInHuggingFacesCacheAreFollowed(t *testing.T) {
	repo := t.TempDir()
	path := write(t, repo, "snapshots/abc/a.csv", "question,image\nq,a.png\n")
	if err := os.Symlink(write(t, repo, "blobs/123", string(tinyPNG())), filepath.Join(repo, "snapshots/abc/a.png")); err != nil {
		t.Skip(err)
	}
	images, _ := imagesOf(openImages(t, path))
	if _, err := images[0].Read(); err != nil {
		t.Error(err)
	}
}

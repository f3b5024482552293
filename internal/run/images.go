package run

import (
	"fmt"
	"sync"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/store"
)

type reader = func() ([]byte, error)

// Images holds the readers of each sample's images, by its key. They are all that
// stays in memory of a sample until its turn comes.
type Images map[int64]sampleImages

type sampleImages struct {
	own []*sharedImage
	// inPrompt reads the prompt's images, in order. They may be the sample's own,
	// changed copies of them, or a worked example's.
	inPrompt []reader
}

// sharedImage is read once for the store and for the requests of every epoch.
type sharedImage struct {
	read reader

	mu      sync.Mutex
	holders int
	content []byte
}

// shareImages puts a sharedImage behind each image's reader.
func shareImages(images []steelyard.Image) (shared []*sharedImage) {
	for i, image := range images {
		shared = append(shared, &sharedImage{read: image.Read})
		if image.Read != nil {
			images[i].Read = shared[i].Read
		}
	}
	return shared
}

func (s *sharedImage) Read() ([]byte, error) {
	s.mu.Lock()
	content := s.content
	s.mu.Unlock()
	if content != nil {
		return content, nil
	}
	return s.read()
}

func (s *sharedImage) hold(content []byte, holders int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.content = content
	if s.holders += holders; s.holders == 0 {
		s.content = nil
	}
}

func (all Images) add(key int64, own []*sharedImage, prompt []steelyard.Message) {
	images := sampleImages{own: own}
	for _, image := range imagesIn(prompt) {
		images.inPrompt = append(images.inPrompt, image.Read)
	}
	if len(own)+len(images.inPrompt) > 0 {
		all[key] = images
	}
}

// bind gives a row from the store its readers. The sample's images keep theirs if
// the run holds a copy of them.
func (s sampleImages) bind(row *store.Row, stored bool) {
	for i := range min(len(s.own), len(row.Sample.Images)) {
		if !stored {
			row.Sample.Images[i].Read = s.own[i].read
		}
	}
	inPrompt := imagesIn(row.Prompt)
	for i := range min(len(s.inPrompt), len(inPrompt)) {
		inPrompt[i].Read = s.inPrompt[i]
	}
}

// hold makes the readers return these contents until release.
func (s sampleImages) hold(contents [][]byte) (release func()) {
	contents = contents[:min(len(contents), len(s.own))]
	for i, content := range contents {
		s.own[i].hold(content, +1)
	}
	return func() {
		for i, content := range contents {
			s.own[i].hold(content, -1)
		}
	}
}

func imagesIn(prompt []steelyard.Message) (images []*steelyard.Image) {
	for _, message := range prompt {
		for _, part := range message.Parts {
			if part.Image != nil {
				images = append(images, part.Image)
			}
		}
	}
	return images
}

func readImages(images []steelyard.Image) ([][]byte, error) {
	contents := make([][]byte, len(images))
	for i, image := range images {
		if image.Read == nil {
			return nil, fmt.Errorf("the image %s has no content", image.Name)
		}
		var err error
		if contents[i], err = image.Read(); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

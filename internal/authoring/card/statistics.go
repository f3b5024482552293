package card

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/steelyard-eval/steelyard"
)

// Statistics are computed from the data.
type Statistics struct {
	Source steelyard.Source `json:"source"`
	Part
	Subsets []Part `json:"subsets"`
	// Images is nil if no sample has one.
	Images *Images `json:"images,omitempty"`
}

// Part is a subset, or the whole.
type Part struct {
	Name    string `json:"name,omitempty"`
	Samples int    `json:"samples"`
	// PromptLength counts the characters of all messages.
	PromptLength Spread `json:"prompt_length"`
}

// Spread summarises whole numbers. Its mean has two decimals.
type Spread struct {
	Mean float64 `json:"mean"`
	Min  int     `json:"min"`
	Max  int     `json:"max"`

	n, sum int
}

func (s *Spread) add(value int) {
	if s.n == 0 {
		s.Min = value
	}
	s.n, s.sum = s.n+1, s.sum+value
	s.Min, s.Max, s.Mean = min(s.Min, value), max(s.Max, value), math.Round(100*float64(s.sum)/float64(s.n))/100
}

// Images describes the samples' images. One that several share counts for each.
type Images struct {
	Count     int    `json:"count"`
	PerSample Spread `json:"per_sample"`
	// Missing images, and unreadable ones, are left out of what follows.
	Missing int `json:"missing"`
	// Smallest and Largest are by area, and written WxH.
	Smallest string   `json:"smallest,omitempty"`
	Largest  string   `json:"largest,omitempty"`
	Formats  []string `json:"formats"`

	leastArea, mostArea int
}

func (m *Images) add(picture steelyard.Image) {
	m.Count++
	_, size, format, err := inspect(picture)
	if err != nil {
		m.Missing++
		return
	}
	area := size.Width * size.Height
	if m.Smallest == "" || area < m.leastArea {
		m.Smallest, m.leastArea = resolution(size), area
	}
	if area > m.mostArea {
		m.Largest, m.mostArea = resolution(size), area
	}
	if at, found := slices.BinarySearch(m.Formats, format); !found {
		m.Formats = slices.Insert(m.Formats, at, format)
	}
}

func resolution(size image.Config) string { return fmt.Sprintf("%dx%d", size.Width, size.Height) }

// inspect knows the formats that package lint registers.
func inspect(picture steelyard.Image) (file []byte, size image.Config, format string, err error) {
	if file, err = picture.Read(); err == nil {
		size, format, err = image.DecodeConfig(bytes.NewReader(file))
	}
	return file, size, format, err
}

// measure reads the data once. The sample that it returns is the first.
func measure(ctx context.Context, task steelyard.Task, data steelyard.Data) (*Statistics, *Sample, error) {
	stats := &Statistics{Source: data.Source, Subsets: []Part{}}
	images := Images{Formats: []string{}}
	subsets := map[string]int{}
	var first *Sample
	for sample, err := range data.Samples {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, nil, err
		}
		var messages []steelyard.Message
		if task.Prompt != nil {
			messages = task.Prompt(sample)
		}
		if first == nil {
			first = show(sample, messages)
		}
		stats.add(messages)
		if sample.Subset != "" {
			if _, seen := subsets[sample.Subset]; !seen {
				subsets[sample.Subset] = len(stats.Subsets)
				stats.Subsets = append(stats.Subsets, Part{Name: sample.Subset})
			}
			stats.Subsets[subsets[sample.Subset]].add(messages)
		}
		images.PerSample.add(len(sample.Images))
		for _, picture := range sample.Images {
			images.add(picture)
		}
	}
	if images.Count > 0 {
		stats.Images = &images
	}
	return stats, first, nil
}

func (p *Part) add(prompt []steelyard.Message) {
	length := 0
	for _, message := range prompt {
		length += utf8.RuneCountInString(message.Text())
	}
	p.Samples++
	p.PromptLength.add(length)
}

// Sample is one sample as the model gets it, with its images abbreviated.
type Sample struct {
	Input        []Message         `json:"input"`
	Target       string            `json:"target"`
	AlsoAccepted []string          `json:"also_accepted,omitempty"`
	ID           string            `json:"id"`
	Group        map[string]string `json:"group"`
	Subset       string            `json:"subset"`
}

// Message is a turn of a sample's prompt.
type Message struct {
	Role    steelyard.Role `json:"role"`
	Content []Content      `json:"content"`
}

// Content is text or an image.
type Content struct {
	Text  string `json:"text,omitempty"`
	Image string `json:"image,omitempty"`
}

func show(sample steelyard.Sample, prompt []steelyard.Message) *Sample {
	shown := &Sample{Input: []Message{}, Target: sample.Target, AlsoAccepted: sample.AlsoAccepted, ID: sample.ID, Group: sample.Groups, Subset: sample.Subset}
	for _, message := range prompt {
		turn := Message{Role: message.Role}
		for _, part := range message.Parts {
			content := Content{Text: part.Text}
			if part.Image != nil {
				content.Image = abbreviate(*part.Image)
			}
			turn.Content = append(turn.Content, content)
		}
		shown.Input = append(shown.Input, turn)
	}
	return shown
}

func abbreviate(picture steelyard.Image) string {
	file, size, format, err := inspect(picture)
	if err != nil {
		return cmp.Or(picture.Name, "image") + " (missing)"
	}
	start := base64.StdEncoding.EncodeToString(file[:min(len(file), 9)])
	return fmt.Sprintf("data:image/%s;base64,%s... (%s, %.1f KiB)", format, start, resolution(size), float64(len(file))/1024)
}

package run

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/store"
)

func TestEvidenceIsBoundedWhoeverScores(t *testing.T) {
	picture := func(width int) []byte {
		var file bytes.Buffer
		if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, width, 10))); err != nil {
			t.Fatal(err)
		}
		return file.Bytes()
	}
	small := picture(20)
	given := steelyard.Score{Outcome: steelyard.Wrong, Answer: "one\ntwo", Line: 3, Evidence: slices.Concat([]steelyard.Evidence{
		{Image: small},
		{Image: []byte("<svg/>")},
		{Image: small[:len(small)-20]},
		{Image: picture(2001)},
		{Image: append(picture(20), make([]byte, 256<<10)...)},
		{Text: "\xff" + strings.Repeat("é", 9000)},
	}, make([]steelyard.Evidence, 20))}
	scoring := Scoring{Scorer: steelyard.ScorerFunc(func(context.Context, steelyard.ScoreRequest) (steelyard.Score, error) { return given, nil })}
	got, err := scoring.verdict(t.Context(), store.Row{Response: &store.Response{Text: "reply"}}, nil)
	if err != nil || got.Outcome != steelyard.Wrong || got.Line != 0 || len(got.Evidence) != 12 || !bytes.Equal(got.Evidence[0].Image, small) {
		t.Fatalf("got %s at line %d with %d pieces, %v", got.Outcome, got.Line, len(got.Evidence), err)
	}
	for i, why := range []string{"not a PNG", "not a PNG", "2000 pixels", "256 KiB"} {
		if e := got.Evidence[1+i]; e.Image != nil || !strings.Contains(e.Text, why) {
			t.Errorf("%s: got %d bytes and %q", why, len(e.Image), e.Text)
		}
	}
	if text := got.Evidence[5].Text; !utf8.ValidString(text) || utf8.RuneCountInString(text) != 8000 {
		t.Errorf("got a text of %d bytes", len(text))
	}
}

// Package progress shows what a command is doing: live on a terminal, and as
// plain lines elsewhere.
package progress

import (
	"fmt"
	"io"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/termtext"
)

// Display writes to one stream, from any goroutine.
type Display struct{ out io.Writer }

// New returns a display on out.
func New(out io.Writer) *Display { return &Display{out} }

// Notify shows a notice.
func (d *Display) Notify(notice steelyard.Notice) {
	if notice.Total == 0 {
		fmt.Fprintln(d.out, termtext.Block(notice.Text))
	}
}

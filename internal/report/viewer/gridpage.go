package viewer

import (
	"net/http"
	"slices"

	"github.com/steelyard-eval/steelyard/internal/report"
)

type gridPageBody struct {
	Here address
	// Bases are the runs that the others could be compared with.
	Bases []string
	// Grid is nil if no run matches.
	Grid *gridBody
}

func (v *Viewer) gridPage(r *http.Request) (page, error) {
	body := gridPageBody{Here: address{path: "/grid"}.keeping(r.URL.Query(), "q", "base")}
	var sides []report.Side
	names, hasBase, live := map[string]string{}, false, false
	for _, run := range v.index.all(r.Context()) {
		if run.Problem != nil {
			continue
		}
		body.Bases, names[run.Summary.Run] = append(body.Bases, run.Name), run.Name
		switch {
		case run.Name == body.Here.Get("base"):
			sides, hasBase = slices.Insert(sides, 0, run.Summary.Side()), true
		case slices.ContainsFunc(rowsOf(run), func(row runRow) bool { return row.matches(body.Here.Get("q")) }):
			sides = append(sides, run.Summary.Side())
		default:
			continue
		}
		live = live || run.Summary.Status != report.Complete
	}
	if body.Here.Get("base") != "" && !hasBase {
		return page{}, notFound("There is no such run to compare with.")
	}
	if grid := report.NewGrid(sides, hasBase, nil); len(grid.Runs) > 0 {
		if err := grid.Illustrate(r.Context()); err != nil {
			return page{}, err
		}
		body.Grid = new(newGridBody(grid))
		body.Grid.link(names)
	}
	return page{template: "grid page", Title: "Grid", Style: "grid.css", Live: live, Body: body}, nil
}

// link leads from each run to its overview, and from each difference to its samples.
// Names has the viewer's name for each run's folder.
func (b *gridBody) link(names map[string]string) {
	for i, run := range b.Runs {
		b.Rows[i].To = runAddress(names[run.Run])
		for j, column := range b.Columns {
			if cell := &b.Rows[i].Cells[j]; cell.Cell != nil && cell.Difference != nil {
				cell.To = address{path: "/compare"}.With("a", names[column.Reference.Run], "b", names[run.Run], "benchmark", column.Benchmark)
			}
		}
	}
}

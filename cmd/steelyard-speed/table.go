package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/steelyard-eval/steelyard/cmd/steelyard-speed/meter"
	"github.com/steelyard-eval/steelyard/internal/term"
)

// disturbing is the share of stolen CPU time past which a line says little.
const disturbing = 0.05

// table prints each line as soon as it is known.
type table struct {
	out   io.Writer
	notes []string
}

// comparison is one line: Steelyard's trial beside a baseline's.
type comparison struct {
	work, against string
	ours, theirs  trial
	// mayDiffer is how many verdicts may, where tests draw unseeded random numbers.
	mayDiffer int
	targets   []target
}

type target struct {
	text string
	met  bool
}

// atLeast is the target that the baseline's figure is factor times ours.
func atLeast[T ~int64](what string, factor float64, ours, theirs T) target {
	return target{fmt.Sprintf("%s %g× less", what, factor), ours > 0 && float64(theirs) >= factor*float64(ours)}
}

// within is the target that our figure is at most factor times the baseline's.
func within[T ~int64](what string, factor float64, ours, theirs T) target {
	return target{fmt.Sprintf("%s within %g×", what, factor), ours > 0 && float64(ours) <= factor*float64(theirs)}
}

func (b *bench) printHeading(ctx context.Context) error {
	version, err := output(command(ctx, b.Steelyard, "--version"))
	if err != nil {
		return err
	}
	m, err := meter.New()
	if err != nil {
		return err
	}
	defer m.Close()
	fmt.Fprintf(b.table.out, "%s on %d CPUs (%s), %s of memory, Linux %s; load average %s at the start.\n\n", version, runtime.NumCPU(),
		find("/proc/cpuinfo", `model name\s*: (.*)`), memoryTotal(), find("/proc/sys/kernel/osrelease", `(.*)`), find("/proc/loadavg", `(\S*)`))
	b.table.printCells("Work", "Against", "Wall time", "CPU time", "Peak memory", "Disk", "Verdicts", "Targets")
	b.table.printCells(slices.Repeat([]string{"---"}, 8)...)
	b.table.note("Each cell has Steelyard's figure, the baseline's, and their ratio. A run of under 5 s is the median of three.")
	b.table.note("Memory is the proportional set size of all processes, sampled. CPU time is %s.", m.CPUSource())
	return nil
}

func find(path, pattern string) string {
	text, _ := os.ReadFile(path) // an unknown detail of the machine is no failure
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return "unknown"
}

func memoryTotal() string {
	size, _ := humanize.ParseBytes(find("/proc/meminfo", `MemTotal:\s*(\d+)`) + "KiB")
	return humanize.Bytes(size)
}

// print prints a comparison, and returns an error if its verdicts disagree.
func (t *table) print(c comparison) error {
	verdicts, err := c.agreement()
	var targets []string
	for _, target := range c.targets {
		if target.met {
			targets = append(targets, target.text+": met")
		} else {
			targets = append(targets, target.text+": **missed**")
		}
	}
	if stolen := max(c.ours.Stolen, c.theirs.Stolen); stolen > disturbing {
		targets = append(targets, fmt.Sprintf("**measure again**: other virtual machines took %.0f%% of the CPUs", 100*stolen))
	}
	seconds := func(d time.Duration) string { return threeDigits(d.Seconds()) + " s" }
	megabytes := func(n int64) string { return threeDigits(float64(n)/1e6) + " MB" }
	t.printCells(c.work, c.against,
		cell(c.ours.Wall, c.theirs.Wall, seconds), cell(c.ours.CPU, c.theirs.CPU, seconds),
		cell(c.ours.PeakBytes, c.theirs.PeakBytes, megabytes), cell(c.ours.diskBytes, c.theirs.diskBytes, megabytes),
		verdicts, strings.Join(targets, "; "))
	return err
}

func cell[T ~int64](ours, theirs T, format func(T) string) string {
	switch {
	case ours <= 0 || theirs <= 0:
		return ""
	case ours < theirs:
		return fmt.Sprintf("%s vs %s: **%s× less**", format(ours), format(theirs), threeDigits(float64(theirs)/float64(ours)))
	default:
		return fmt.Sprintf("%s vs %s: **%s× as much**", format(ours), format(theirs), threeDigits(float64(ours)/float64(theirs)))
	}
}

func threeDigits(x float64) string {
	switch {
	case x >= 100:
		return fmt.Sprintf("%.0f", x)
	case x >= 10:
		return fmt.Sprintf("%.1f", x)
	default:
		return fmt.Sprintf("%.2f", x)
	}
}

func (c comparison) agreement() (string, error) {
	if c.theirs.verdicts == nil {
		return "", nil
	}
	names := slices.Sorted(maps.Keys(c.ours.verdicts))
	if len(names) == 0 || !slices.Equal(names, slices.Sorted(maps.Keys(c.theirs.verdicts))) {
		return "**other samples**", fmt.Errorf("the two judged different samples: %d and %d", len(names), len(c.theirs.verdicts))
	}
	correct, differing := 0, []string{}
	for _, name := range names {
		if c.ours.verdicts[name] {
			correct++
		}
		if c.ours.verdicts[name] != c.theirs.verdicts[name] {
			differing = append(differing, name)
		}
	}
	text := fmt.Sprintf("%d of %d agree (%d correct)", len(names)-len(differing), len(names), correct)
	if len(differing) > c.mayDiffer {
		return "**" + text + "**", fmt.Errorf("the verdicts differ on %s", term.Line(strings.Join(differing, ", "), 200))
	}
	if len(differing) > 0 {
		text += "; not " + strings.Join(differing, ", ")
	}
	return text, nil
}

func (t *table) printFailure(row string, err error) {
	first, _, _ := strings.Cut(err.Error(), "\n")
	t.printCells(row, "", "", "", "", "", "", "**failed**: "+term.Line(first, 200))
}

func (t *table) printCells(cells ...string) {
	for _, cell := range cells {
		fmt.Fprintf(t.out, "| %s ", strings.ReplaceAll(term.Line(cell, 0), "|", `\|`))
	}
	fmt.Fprintln(t.out, "|")
}

func (t *table) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(t.notes, note) {
		t.notes = append(t.notes, note)
	}
}

func (t *table) printNotes() {
	fmt.Fprintf(t.out, "\n- %s\n", strings.Join(t.notes, "\n- "))
}

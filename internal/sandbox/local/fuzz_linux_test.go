package local_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/local"
)

// FuzzReport has an answer overwrite its report with any bytes. It can then say
// how it ended, as it could anyway. It cannot blame an earlier step, the sandbox,
// or a limit that only the supervisor watches.
func FuzzReport(f *testing.F) {
	report := func(step, ended uint64, seconds float64, length uint32, text string) []byte {
		header, _ := binary.Append(nil, binary.LittleEndian, []uint64{step | ended<<32, math.Float64bits(seconds)})
		return append(binary.LittleEndian.AppendUint32(header, length), text...)
	}
	f.Add([]byte{})
	f.Add(report(1, 1, 0.5, 0, ""))
	f.Add(report(0, 1, -1, 16, "KeyError\x00\x1b[2J\n\xff\x00"))
	f.Add(report(math.MaxUint32, 2, math.NaN(), math.MaxUint32, "x"))
	f.Add(report(1, 1, math.Inf(1), 9, "E\x00\x00\x00\x00time"))
	f.Add(report(1, 0, 0, 11, "E\x00\x00\x00\x00memory"))

	runner := open(f, local.Config{Workers: 1})
	const overwrite = `import os, sys; data = bytes.fromhex("%.65536x"); sys._getframe(1).f_locals["progress"].memory[:len(data)] = data; os._exit(0)`
	claims := []steelyard.Status{steelyard.Finished, steelyard.Raised, steelyard.Exited, steelyard.MemoryLimit, steelyard.DiskLimit}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := runner.Run(t.Context(), steelyard.Program{
			Steps:   []steelyard.Step{{Name: "tests", Source: "pass"}, {Name: "answer", Source: fmt.Sprintf(overwrite, data)}},
			Timeout: time.Minute,
		})
		if strings.Contains(got.Traceback, "f_locals") {
			t.Fatalf("the answer did not find its report: %s", got.Traceback)
		}
		if err != nil || !slices.Contains(claims, got.Status) || got.Step == "tests" || got.Duration < 0 || strings.ContainsFunc(got.Reason, unicode.IsControl) {
			t.Errorf("got %+v (error %v)", got, err)
		}
	})
}

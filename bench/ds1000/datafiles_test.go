package ds1000

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/testenv"
)

const (
	housingHeader = "median_house_value,median_income,housing_median_age,total_rooms,total_bedrooms,population,households,latitude,longitude\n"
	housingTable  = housingHeader + "100.5,1,2,3,4,5,6,37.5,-122.25\n200,11,12,13,14,15,16,38.5,-121.25\n"
	housingData   = "-122.25,37.5,2,3,4,5,6,1,100.5\n-121.25,38.5,12,13,14,15,16,11,200.000\n"
)

func housingArchive(t *testing.T) []byte {
	var archive bytes.Buffer
	compressor := gzip.NewWriter(&archive)
	members := tar.NewWriter(compressor)
	for _, file := range [][2]string{{"cal_housing.domain", "longitude: continuous."}, {"cal_housing.data", housingData}} {
		err := members.WriteHeader(&tar.Header{Name: "CaliforniaHousing/" + file[0], Size: int64(len(file[1]))})
		if _, writeErr := members.Write([]byte(file[1])); errors.Join(err, writeErr) != nil {
			t.Fatal(err, writeErr)
		}
	}
	if err := errors.Join(members.Close(), compressor.Close()); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

// servedFiles points every download at a local server that has only the housing archive.
func servedFiles(t *testing.T, dataPath string) (*dataFiles, *atomic.Int32) {
	archive, requests := housingArchive(t), new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.URL.Path != "/cal_housing.csv" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(archive)
	}))
	t.Cleanup(server.Close)
	files := newDataFiles(steelyard.ConfigureRequest{DataPath: dataPath, CacheDir: t.TempDir(), Getenv: func(string) string { return "" }})
	for _, file := range files.all {
		file.url = server.URL + "/" + file.localName
		if file.localName == "cal_housing.csv" {
			file.sha256 = fmt.Sprintf("%x", sha256.Sum256(archive))
		}
	}
	return files, requests
}

func attachHousing(t *testing.T, table string) (data []byte, requests int32, err error) {
	dir := t.TempDir()
	if table != "" {
		if err := os.WriteFile(filepath.Join(dir, "cal_housing.csv"), []byte(table), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	files, count := servedFiles(t, dir)
	var program steelyard.Program
	if err := files.attach(t.Context(), &program, "fetch_california_housing()", ""); err != nil {
		return nil, count.Load(), err
	}
	return program.Files[0].Data, count.Load(), nil
}

func TestHousingIsTheSameFromEverySource(t *testing.T) {
	downloaded, requests, err := attachHousing(t, "")
	if err != nil || requests != 1 {
		t.Fatalf("%d requests: %v", requests, err)
	}
	spreadsheet := "\ufeff" + strings.NewReplacer(",", ";", ".", ",", "\n", "\r\n").Replace(strings.ToUpper(housingTable))
	for _, table := range []string{housingTable, spreadsheet} {
		if local, requests, err := attachHousing(t, table); err != nil || requests != 0 || !bytes.Equal(local, downloaded) {
			t.Errorf("%q: %d requests, %v, or other bytes than the download's", table, requests, err)
		}
	}

	// The real NumPy reads it in the slow tests; here a stand-in shows what it would be given.
	const unpickle = `
import pickle, struct, sys, types, zlib
sys.modules["numpy"] = types.SimpleNamespace(ndarray=lambda shape, kind, data: (shape, kind, type(data).__name__, struct.unpack("<18d", data)[7:11]))
f = lambda x: str(pickle.loads(zlib.decompress(bytes.fromhex(x))))`
	got := mapInPython(t, testenv.Program(t, "python3"), unpickle, []string{fmt.Sprintf("%x", downloaded)})[0]
	if want := "((2, 9), '<f8', 'bytearray', (37.5, -122.25, 200.0, 11.0))"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestABadHousingTableNamesTheCell(t *testing.T) {
	_, _, err := attachHousing(t, strings.Replace(housingTable, ",13,", ",many,", 1))
	if err == nil || !strings.Contains(err.Error(), "line 3: total_rooms") {
		t.Errorf("got %v", err)
	}
}

func TestAFailedDownloadIsTriedOnceAndCostsOnlyItsProblems(t *testing.T) {
	files, requests := servedFiles(t, "")
	for range 3 {
		err := files.attach(t.Context(), &steelyard.Program{}, `sns.load_dataset("tips")`, "")
		if err == nil || !strings.Contains(err.Error(), "seaborn-data/tips.csv") || errors.Is(err, steelyard.ErrFatal) {
			t.Errorf("got %v", err)
		}
	}
	if err := files.attach(t.Context(), &steelyard.Program{}, "tips = load_data()", ""); err != nil || requests.Load() != 1 {
		t.Errorf("%d requests: %v", requests.Load(), err)
	}
	if files.prefetch(t.Context()) == nil || int(requests.Load()) != len(files.all) {
		t.Errorf("prefetch hides the failure, or stops at it: %d requests", requests.Load())
	}
}

func TestAnAnswerThatNamesAMissingFileIsStillScored(t *testing.T) {
	files, _ := servedFiles(t, "")
	var warnings []string
	files.settings.Notify = func(n steelyard.Notice) {
		if n.Warning {
			warnings = append(warnings, n.Text)
		}
	}
	for range 2 {
		if err := files.attach(t.Context(), &steelyard.Program{}, "import seaborn", `# load_dataset("tips")`); err != nil {
			t.Error(err)
		}
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0], "tips.csv") {
		t.Errorf("warned of %q", warnings)
	}
}

package ds1000

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"context"
	"encoding/binary"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/dataset"
)

// housing is the California housing data as scikit-learn caches it: rows of
// nine little-endian doubles.
type housing []byte

const housingWidth = 9

func housingFromTable(ctx context.Context, path string) ([]byte, error) {
	columns := []string{
		"median_house_value", "median_income", "housing_median_age", "total_rooms", "total_bedrooms",
		"population", "households", "latitude", "longitude",
	}
	table, err := dataset.Open(ctx, dataset.OpenRequest{Paths: []string{path}, Required: columns, Numeric: columns})
	if err != nil {
		return nil, err
	}
	defer table.Close()
	var data housing
	for row, err := range table.Rows() {
		if err != nil {
			return nil, err
		}
		for _, column := range columns {
			if err := data.add(row.Text(column)); err != nil {
				return nil, steelyard.Invalidf("%s: %s: %w", row.Where(), column, err)
			}
		}
	}
	return data.pickle()
}

func housingFromArchive(archive string) ([]byte, error) {
	file, err := os.Open(archive)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	member, err := findMember(file, "CaliforniaHousing/cal_housing.data")
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", archive, err)
	}
	reader := csv.NewReader(member)
	reader.FieldsPerRecord = housingWidth
	records, err := reader.ReadAll()
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", archive, err)
	}
	var data housing
	for _, record := range records {
		for _, column := range [housingWidth]int{8, 7, 2, 3, 4, 5, 6, 1, 0} {
			if err := data.add(record[column]); err != nil {
				return nil, fmt.Errorf("read %s: %w", archive, err)
			}
		}
	}
	return data.pickle()
}

func findMember(archive io.Reader, name string) (io.Reader, error) {
	plain, err := gzip.NewReader(archive)
	if err != nil {
		return nil, err
	}
	members := tar.NewReader(plain)
	for {
		header, err := members.Next()
		if err != nil {
			return nil, fmt.Errorf("find %s: %w", name, err)
		}
		if path.Clean(header.Name) == name {
			return members, nil
		}
	}
}

func (h *housing) add(field string) error {
	number, err := strconv.ParseFloat(strings.TrimSpace(field), 64)
	if err != nil {
		return fmt.Errorf("%.40q is not a number", field)
	}
	*h = binary.LittleEndian.AppendUint64(*h, math.Float64bits(number))
	return nil
}

// pickle writes numpy.ndarray((rows, 9), "<f8", bytearray(h)) in a form that
// joblib.load reads. A bytearray, because scikit-learn divides in place.
func (h housing) pickle() ([]byte, error) {
	le := binary.LittleEndian
	p := []byte("\x80\x03cnumpy\nndarray\n(")                          // protocol 3, the class, a mark
	p = le.AppendUint32(append(p, 'J'), uint32(len(h)/8/housingWidth)) // the rows
	p = append(p, 'K', housingWidth, 0x86)                             // the columns, and a pair of the two
	p = append(p, "V<f8\ncbuiltins\nbytearray\n"...)                   // the type, and the buffer's class
	p = append(le.AppendUint32(append(p, 'B'), uint32(len(h))), h...)  // the bytes
	p = append(p, "\x85RtR."...)                                       // call bytearray, then ndarray

	var compressed bytes.Buffer
	writer := zlib.NewWriter(&compressed)
	_, err := writer.Write(p)
	err = errors.Join(err, writer.Close())
	return compressed.Bytes(), err
}

package dataset

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// The limits on a workbook, which is held in memory whole.
const (
	maxUnpacked = 512 << 20
	maxXML      = 64 << 20
	maxCells    = 1_000_000
)

// openWorkbook opens a zip archive that is an Excel workbook within the limits.
func openWorkbook(path string) (*excelize.File, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, damagedWorkbook(err)
	}
	defer archive.Close()
	holds := func(name string) bool {
		return slices.ContainsFunc(archive.File, func(part *zip.File) bool { return strings.HasSuffix(strings.ToLower(part.Name), name) })
	}
	switch {
	case holds("workbook.xml"):
	case holds("content.xml"):
		return nil, errors.New("this is an OpenDocument file (.ods); save it as .xlsx or as CSV UTF-8")
	case holds("workbook.bin"), holds(".iwa"):
		return nil, errors.New("this is a binary workbook (.xlsb or .numbers); save it as .xlsx or as CSV UTF-8")
	default:
		return nil, errors.New("this is a zip archive, and no .xlsx spreadsheet; unpack it")
	}
	var size workbookSize
	for _, part := range archive.File {
		if err := size.add(part); err != nil {
			return nil, err
		}
	}
	// Excel shows its default date in the reader's own order, which the file does not record.
	book, err := excelize.OpenFile(path, excelize.Options{UnzipSizeLimit: maxUnpacked, UnzipXMLSizeLimit: maxUnpacked, ShortDatePattern: "yyyy-mm-dd"})
	if err != nil {
		return nil, damagedWorkbook(err)
	}
	return book, nil
}

func damagedWorkbook(cause any) error {
	return fmt.Errorf("the spreadsheet is cut short or damaged (%v); copy it or save it again", cause)
}

// catchDamage is deferred round excelize, which panics on some references to parts that are not there.
func catchDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = damagedWorkbook(cause)
	}
}

func pastLimit(limit string) error {
	return fmt.Errorf("the workbook is past the limit of %s; delete the sheets, rows and columns that are not needed, or save the sheet as CSV UTF-8", limit)
}

// workbookSize is measured before excelize reads anything. It fills in every cell
// to the left of a row's last, so a file of a few kilobytes could take gigabytes.
type workbookSize struct {
	unpacked uint64
	xml      int64
	cells    int
}

func (s *workbookSize) add(part *zip.File) error {
	// The reader of the archive holds a part to the size that it declares.
	if s.unpacked += min(part.UncompressedSize64, maxUnpacked+1); s.unpacked > maxUnpacked {
		return pastLimit(fmt.Sprintf("%d MiB unpacked", maxUnpacked>>20))
	}
	content, err := part.Open()
	if err != nil {
		return damagedWorkbook(err)
	}
	defer content.Close()
	decoder := xml.NewDecoder(io.LimitReader(content, maxXML+1))
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	for width := 0; s.cells <= maxCells; {
		token, err := decoder.RawToken()
		if err != nil { // the end, or a picture
			break
		}
		switch element, _ := token.(xml.StartElement); element.Name.Local {
		case "row":
			width = 0
		case "c":
			reach := max(width+1, columnOf(element))
			s.cells, width = s.cells+reach-width, reach
		}
	}
	switch s.xml += decoder.InputOffset(); {
	case s.xml > maxXML:
		return pastLimit(fmt.Sprintf("%d MiB besides its pictures", maxXML>>20))
	case s.cells > maxCells:
		return pastLimit(fmt.Sprintf("%d cells", maxCells))
	}
	return nil
}

// columnOf is 0 for a cell that does not say where it is.
func columnOf(cell xml.StartElement) (column int) {
	for _, attribute := range cell.Attr {
		if attribute.Name.Local == "r" {
			column, _, _ = excelize.CellNameToCoordinates(attribute.Value)
		}
	}
	return column
}

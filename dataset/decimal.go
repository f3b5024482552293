package dataset

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/steelyard-eval/steelyard"
)

const numberShape = `^[-+]?(\d+|[1-9]\d{0,2}([%s]\d{3})+)([%s]\d+)?([eE][-+]?\d+)?[ \x{a0}]?%%?$`

// These match a number as it is written under each decimal mark. Some,
// such as 1,234 and 1.234, match both and mean something else in each.
var (
	pointNumber = regexp.MustCompile(fmt.Sprintf(numberShape, ",", "."))
	commaNumber = regexp.MustCompile(fmt.Sprintf(numberShape, `. \x{a0}\x{202f}`, ","))
)

func withDecimalPoint(text string) string {
	number := strings.TrimSpace(text)
	if !commaNumber.MatchString(number) {
		return text
	}
	return strings.NewReplacer(",", ".", ".", "", " ", "", "\u00a0", "", "\u202f", "").Replace(number)
}

// chooseDecimal settles the decimal mark from the numeric columns of the whole
// file. It takes commas only on good evidence, since 1,2 could also be a list.
func (f *delimitedFile) chooseDecimal(stated string) error {
	if stated != "" || len(f.numeric) == 0 {
		f.decimalCommas = stated == "comma"
		return nil
	}
	// The first cell of each sort, with its place.
	var point, comma, eitherWithPoint, eitherWithComma string
	for row, err := range f.records() {
		if err != nil {
			return err
		}
		for _, column := range f.numeric {
			texts, _ := row.texts(column, false) // reported when the row is read
			number := strings.TrimSpace(strings.Join(texts, ""))
			if !strings.ContainsAny(number, ".,") {
				continue
			}
			var first *string
			switch asPoint, asComma := pointNumber.MatchString(number), commaNumber.MatchString(number); {
			case asPoint && asComma && strings.Contains(number, ","):
				first = &eitherWithComma
			case asPoint && asComma:
				first = &eitherWithPoint
			case asPoint:
				first = &point
			case asComma:
				first = &comma
			}
			if first != nil && *first == "" {
				*first = fmt.Sprintf("%s: column %q: %q", row.where(), column, number)
			}
		}
	}
	var doubt string
	switch {
	case comma != "" && (point != "" || f.separator == ','):
		doubt = comma
	case comma != "":
		f.decimalCommas, doubt = true, eitherWithPoint
	case point == "" && f.separator == ';':
		doubt = eitherWithComma
	}
	if doubt != "" {
		return steelyard.Invalidf("%s can be read in two ways; write numbers with a decimal point, "+
			"or say which mark the file uses (in a YAML benchmark, source.decimal: comma or point)", doubt)
	}
	return nil
}

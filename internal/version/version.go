// Package version says which Steelyard this is.
package version

import (
	_ "embed"
	"strings"
)

// VERSION is a file of its own so that the Python package's build reads it too.
//
//go:embed VERSION
var number string

// Number returns the release, such as "0.1.0".
func Number() string { return strings.TrimSpace(number) }

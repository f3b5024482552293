//go:build !unix

package provider

import "math"

func openFileLimit() int { return math.MaxInt32 }

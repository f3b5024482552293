// Package evaltest helps to test a benchmark: it has a conformance suite, and a
// scripted model [Server] that speaks every wire format that Steelyard does.
package evaltest

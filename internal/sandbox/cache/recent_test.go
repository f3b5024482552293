package cache_test

import (
	"strings"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/cache"
)

func TestRecentKeepsTheLatestWithinItsSize(t *testing.T) {
	recent := cache.NewRecent(100 << 10)
	for i := range 200 {
		recent.Put(cache.Key{byte(i)}, steelyard.Execution{Status: steelyard.Finished, Output: strings.Repeat("o", 9<<10)})
	}
	recent.Put(cache.Key{200}, steelyard.Execution{Status: steelyard.TimeLimit})
	recent.Put(cache.Key{201}, steelyard.Execution{Status: steelyard.Finished, Files: []steelyard.File{{Data: make([]byte, 1<<20)}}})
	for i := range 202 {
		if _, found := recent.Get(cache.Key{byte(i)}); found != (190 <= i && i < 200) {
			t.Errorf("verdict %d: found is %v", i, found)
		}
	}
}

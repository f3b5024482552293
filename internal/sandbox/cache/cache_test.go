package cache_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/cache"
)

func TestEveryPartOfAProgramIsInItsKey(t *testing.T) {
	verdicts := cache.New(t.TempDir(), "sandbox")
	seen := map[cache.Key]bool{}
	for _, program := range []steelyard.Program{
		{},
		{Steps: []steelyard.Step{{Source: "\xff"}}},
		{Steps: []steelyard.Step{{Source: "\xfe"}}},
		{Files: []steelyard.File{{Name: "a", Data: []byte("1")}}},
		{Files: []steelyard.File{{Name: "a", Data: []byte("2")}}},
		{Files: []steelyard.File{{Name: "b", Data: []byte("2")}}},
		{Variables: map[string]string{"A": "1"}},
	} {
		if key := verdicts.Key(program); seen[key] {
			t.Errorf("%+v shares its key with another program", program)
		} else {
			seen[key] = true
		}
	}
}

func TestACutFileIsAMiss(t *testing.T) {
	dir := t.TempDir()
	verdicts := cache.New(dir, "sandbox")
	key := verdicts.Key(steelyard.Program{})
	verdicts.Put(key, steelyard.Execution{Status: steelyard.Finished})
	files, _ := filepath.Glob(filepath.Join(dir, "verdicts", "*", "*"))
	if _, found := verdicts.Get(key); !found || len(files) != 1 {
		t.Fatalf("found is %v, with the files %v", found, files)
	}
	if err := os.Truncate(files[0], 22); err != nil {
		t.Fatal(err)
	}
	if _, found := verdicts.Get(key); found {
		t.Error("half a verdict was used")
	}
}

package temporal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/steelyard-eval/steelyard"
)

// A file is cut into chunks that fit a payload. Each chunk is the input of a
// workflow named for its digest, so it crosses the network once a worker.
const (
	chunkBytes      = 1 << 20
	mostFileBytes   = 64 << 20 // for all the files of one program
	mostCachedBytes = 256 << 20
)

var errChunkMissing = errors.New("the server has no intact copy of a data file")

// fileRef lists the digests of a file's chunks.
type fileRef struct {
	Name   string   `json:"name"`
	Chunks []string `json:"chunks"`
}

// cutFiles returns references to files, and their chunks by digest.
func cutFiles(files []steelyard.File) (refs []fileRef, chunks map[string][]byte) {
	chunks = map[string][]byte{}
	for _, file := range files {
		ref := fileRef{Name: file.Name}
		for chunk := range slices.Chunk(file.Data, chunkBytes) {
			digest := digestOfBytes(chunk)
			ref.Chunks, chunks[digest] = append(ref.Chunks, digest), chunk
		}
		refs = append(refs, ref)
	}
	return refs, chunks
}

func (c *connection) chunkID(digest string) string { return c.TaskQueue + "/chunk/" + digest }

// publication is when the coordinator last put a chunk on the server.
type publication struct {
	mu sync.Mutex
	at time.Time
}

// publish puts on the server each chunk that it has not put there since stale.
func (c *coordinator) publish(ctx context.Context, chunks map[string][]byte, stale time.Time) error {
	for digest, chunk := range chunks {
		entry, _ := c.published.LoadOrStore(digest, &publication{})
		if err := c.publishChunk(ctx, entry.(*publication), digest, chunk, stale); err != nil {
			return err
		}
	}
	return nil
}

func (c *coordinator) publishChunk(ctx context.Context, last *publication, digest string, chunk []byte, stale time.Time) error {
	last.mu.Lock()
	defer last.mu.Unlock()
	if last.at.After(stale) {
		return nil
	}
	_, err := c.server.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: c.server.chunkID(digest), TaskQueue: c.home, WorkflowExecutionTimeout: queueTime,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}, chunkWorkflow, chunk)
	if err == nil {
		last.at = time.Now()
	}
	return err
}

// chunkCache is a worker's copy of the chunks that it has fetched.
type chunkCache struct {
	server *connection
	mu     sync.Mutex
	chunks map[string][]byte
	bytes  int
}

// assemble fetches the files that refs name.
func (c *chunkCache) assemble(ctx context.Context, refs []fileRef) ([]steelyard.File, error) {
	var files []steelyard.File
	total := 0
	for _, ref := range refs {
		file := steelyard.File{Name: ref.Name}
		for _, digest := range ref.Chunks {
			chunk, err := c.get(ctx, digest)
			if err != nil {
				return nil, fmt.Errorf("fetch %s: %w", ref.Name, err)
			}
			if total += len(chunk); total > mostFileBytes {
				return nil, errFilesTooLarge()
			}
			file.Data = append(file.Data, chunk...)
		}
		files = append(files, file)
	}
	return files, nil
}

func errFilesTooLarge() error {
	return steelyard.Invalidf("the program's data files exceed the %d MB that can be sent to a worker", mostFileBytes>>20)
}

func (c *chunkCache) get(ctx context.Context, digest string) ([]byte, error) {
	c.mu.Lock()
	chunk, ok := c.chunks[digest]
	c.mu.Unlock()
	if ok {
		return chunk, nil
	}
	chunk, err := c.fetch(ctx, digest)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes += len(chunk); c.chunks == nil || c.bytes > mostCachedBytes {
		c.chunks, c.bytes = map[string][]byte{}, len(chunk)
	}
	c.chunks[digest] = chunk
	return chunk, nil
}

func (c *chunkCache) fetch(ctx context.Context, digest string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	history := c.server.client.GetWorkflowHistory(ctx, c.server.chunkID(digest), "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	if !history.HasNext() {
		return nil, errChunkMissing
	}
	first, err := history.Next()
	if isNotFound(err) {
		return nil, errChunkMissing
	} else if err != nil {
		return nil, err
	}
	var chunk []byte
	err = converter.GetDefaultDataConverter().FromPayloads(first.GetWorkflowExecutionStartedEventAttributes().GetInput(), &chunk)
	if err != nil || digestOfBytes(chunk) != digest {
		return nil, errChunkMissing
	}
	return chunk, nil
}

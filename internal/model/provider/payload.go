package provider

import (
	"context"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
)

// spareBodies holds *[]byte. Bodies with images would be a third of all that a run allocates.
var spareBodies sync.Pool

// payload is a request's bytes, which are used again once nothing can be reading them.
type payload struct {
	data []byte
	// sending counts the connections that were given it and have not written it
	// all. A server may answer before it has read a request.
	sending atomic.Int64
}

// spareBody returns an empty slice with that much room.
func spareBody(room int) []byte {
	if spare, ok := spareBodies.Get().(*[]byte); ok && cap(*spare) >= room {
		return (*spare)[:0]
	}
	return make([]byte, 0, room)
}

// follow returns the context in which to send the body.
func (b *payload) follow(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn:      func(httptrace.GotConnInfo) { b.sending.Add(1) },
		WroteRequest: func(httptrace.WroteRequestInfo) { b.sending.Add(-1) },
	})
}

// release follows the last try.
func (b *payload) release() {
	if data := b.data; b.sending.Load() == 0 {
		spareBodies.Put(&data)
	}
	b.data = nil
}

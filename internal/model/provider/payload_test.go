package provider

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestABodyThatIsStillBeingSentIsNotUsedAgain(t *testing.T) {
	released, received := make(chan struct{}), make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		early := http.NewResponseController(w)
		if early.EnableFullDuplex() != nil || early.Flush() != nil {
			t.Error("cannot answer before reading")
		}
		<-released
		data, _ := io.ReadAll(r.Body)
		received <- data
	}))
	defer server.Close()

	const size = 32 << 20 // more than a socket's buffers hold
	body := &payload{data: bytes.Repeat([]byte("a"), size)}
	request, err := http.NewRequestWithContext(body.follow(t.Context()), http.MethodPost, server.URL, bytes.NewReader(body.data))
	if err != nil {
		t.Fatal(err)
	}
	response, err := server.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body.release()
	clear(spareBody(size)[:size])
	close(released)
	if intact := bytes.Count(<-received, []byte("a")); intact != size {
		t.Errorf("%d of %d bytes arrived as they were", intact, size)
	}
}

package provider_test

import (
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/evaltest"
	"github.com/steelyard-eval/steelyard/internal/provider"
)

func TestAddressWorksHoweverItEnds(t *testing.T) {
	server := evaltest.NewServer(t, func(r evaltest.Request) evaltest.Response { return evaltest.Response{Text: r.Prompt()} })
	root := server.URL[:len(server.URL)-len("/v1")]
	for _, end := range []string{"", "/", "/v1", "/v1/", "/v1/chat/completions", "/chat/completions"} {
		client, err := provider.Open(provider.Config{Model: "m", APIURL: root + end, Stream: end == ""})
		if err != nil {
			t.Fatal(err)
		}
		reply, err := client.Generate(t.Context(), steelyard.GenerateRequest{Messages: []steelyard.Message{steelyard.NewMessage(steelyard.RoleUser, "hi")}})
		if err != nil || reply.Message.Text() != "hi" {
			t.Errorf("%q: %+v, %v", end, reply, err)
		}
	}
}

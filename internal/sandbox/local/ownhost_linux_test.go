package local_test

import (
	"testing"

	"github.com/steelyard-eval/steelyard"
	"github.com/steelyard-eval/steelyard/internal/sandbox/local"
	"github.com/steelyard-eval/steelyard/internal/sandbox/sandboxtest"
)

const servesAPort = `
	import socket, time
	with socket.create_server(("localhost", 4321)) as server, socket.create_connection(("localhost", 4321)) as client:
	    client.sendall(b"hello")
	    print(server.accept()[0].recv(5).decode())
	    time.sleep(0.5)`

func TestOwnHostKeepsEveryGuarantee(t *testing.T) {
	backend := native(local.Namespaces, local.Weakening{})
	openPlain := backend.Open
	backend.Open = func(t *testing.T, config local.Config) local.Runner {
		config.Environment.OwnHost = true
		return openPlain(t, config)
	}
	sandboxtest.Run(t, backend)
}

func TestOwnHostHasPortsAndProcessesOfItsOwn(t *testing.T) {
	runner := open(t, local.Config{Level: local.Namespaces, Workers: 2, Environment: steelyard.Environment{OwnHost: true}})
	for name, c := range map[string]struct{ source, want string }{
		"a port":                  {servesAPort, "hello"},
		"the same port meanwhile": {servesAPort, "hello"},
		"no route":                {`print(open("/proc/net/route").readlines()[1:])`, "[]"},
		"only its processes": {`
			import os, subprocess
			child = subprocess.Popen(["sleep", "9"])
			print({int(name) for name in os.listdir("/proc") if name.isdigit()} - {1} == {os.getpid(), child.pid})
			print(open(f"/proc/{child.pid}/comm").read())`, "True\nsleep"},
		"only TCP and UDP": {`
			from socket import *
			for kind in (AF_INET, SOCK_DGRAM), (AF_INET, SOCK_STREAM, 132), (AF_INET, SOCK_SEQPACKET), (AF_NETLINK, SOCK_DGRAM):
			    try:
			        print(socket(*kind).type.name)
			    except PermissionError:
			        print("refused")`, "SOCK_DGRAM\nrefused\nrefused\nrefused"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := sandboxtest.Output(t, runner, sandboxtest.Program(c.source)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestNoPortsWithoutOwnHostOrNamespaces(t *testing.T) {
	for _, config := range []local.Config{{Level: local.Namespaces}, {Level: local.Landlock, Environment: steelyard.Environment{OwnHost: true}}} {
		execution, err := open(t, config).Run(t.Context(), sandboxtest.Program(servesAPort))
		if err != nil || execution.Exception != "PermissionError" {
			t.Errorf("%s: %+v, %v", config.Level, execution, err)
		}
	}
}

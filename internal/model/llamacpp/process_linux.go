package llamacpp

import (
	"os/exec"
	"syscall"
)

// tieToParent ends the server even if this process is killed, and keeps Ctrl-C
// from reaching it before the run has stopped.
func tieToParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

package local

import (
	"os/exec"
	"syscall"
)

// detach keeps the terminal's Ctrl-C from a command: the harness decides when it stops.
func detach(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	}
}

package installer

import (
	"os/exec"
	"syscall"
)

// dieWithParent keeps an orphaned installer from writing into the next build.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}

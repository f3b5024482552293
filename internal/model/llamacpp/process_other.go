//go:build !linux

package llamacpp

import "os/exec"

// tieToParent leaves the server in this process's group, so that it at least
// ends with the terminal.
func tieToParent(*exec.Cmd) {}

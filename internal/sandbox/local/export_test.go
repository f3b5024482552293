package local

import (
	"os"
	"strings"
)

// Weakening takes protection away, so that a test can stand in for an older
// kernel or see a guard fail.
type Weakening struct {
	// LandlockABI, if positive, is the newest version of Landlock to use. If
	// negative, the kernel seems to have none.
	LandlockABI int
	// NoListener acts as if the kernel refused the seccomp filter a listener.
	NoListener bool
	// These each let programs at something of the host's, at the Landlock level.
	Network, Reads, Writes, Variables, Processes bool
}

// Weaken returns the Config of a sandbox that lacks what w takes away.
func (w Weakening) Weaken(config Config) Config {
	config.editSetup = w.edit
	return config
}

func (w Weakening) edit(level string, s *setup) (err error) {
	switch {
	case w.Reads || w.Writes || w.Processes:
		s.LandlockABI = 0
	case w.LandlockABI != 0 && level != containerOnly:
		s.LandlockABI = w.LandlockABI
	}
	if w.Variables {
		for _, pair := range os.Environ() {
			if name, value, _ := strings.Cut(pair, "="); name != "" {
				s.Variables[name] = value
			}
		}
	}
	s.Kernel, err = kernels(w.loosen(policy(*s, true)), w.loosen(policy(*s, false)))
	if w.NoListener {
		for name, k := range s.Kernel {
			k.AskingFilter = []byte{} // which the kernel refuses
			s.Kernel[name] = k
		}
	}
	return err
}

func (w Weakening) loosen(rules map[string]rule) map[string]rule {
	for names, allowed := range map[string]bool{
		sockets + " socketpair":                           w.Network,
		ownership + " " + times + " truncate open openat": w.Writes,
		signals + " " + tuning + " setpriority fcntl":     w.Processes,
	} {
		for name := range strings.FieldsSeq(names) {
			if allowed {
				rules[name] = rule{allow}
			}
		}
	}
	return rules
}

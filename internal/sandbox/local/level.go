package local

import "slices"

// The isolation levels.
const (
	// Namespaces gives each program a root file system, a /tmp and a process
	// table of its own, under Landlock where the kernel has it, and seccomp.
	Namespaces = "namespaces"
	// Landlock confines with Landlock and seccomp alone, which need no privilege.
	Landlock = "landlock"
	// containerOnly is for a container whose kernel has no Landlock. The
	// container keeps programs from the host, but not from each other's files.
	containerOnly = "seccomp"
)

// Levels returns the native isolation levels, strongest first.
func Levels() []string { return []string{Namespaces, Landlock} }

// Guarantee is something that no program can do at a level that declares it.
type Guarantee string

// The guarantees. The limits on time, memory, processes, disk and output hold
// at every level.
const (
	NoNetwork      Guarantee = "reach no network or socket, the host's own included"
	NoHostReads    Guarantee = "read no file of the host but the environment and system libraries"
	NoHostWrites   Guarantee = "change no file outside their own folder"
	NoVariables    Guarantee = "see none of the user's variables"
	NoProcesses    Guarantee = "cannot inspect, signal or slow another process"
	NoHostMetadata Guarantee = "cannot tell which paths and process ids exist on the host"
)

// Guarantees returns what a level declares, each as words that follow "programs".
func Guarantees(level string) []Guarantee {
	common := []Guarantee{NoNetwork, NoHostReads, NoHostWrites, NoVariables, NoProcesses}
	switch level {
	case Namespaces:
		return append(common, NoHostMetadata)
	case Landlock:
		return common
	}
	return nil
}

// Weakening takes protection away, so that a test can stand in for an older
// kernel or see itself fail. Nothing that a user types leads to it.
type Weakening struct {
	// LandlockABI, if positive, is the newest version of Landlock to use. If
	// negative, the kernel seems to have none.
	LandlockABI int
	// NoListener acts as if the kernel refused the seccomp filter a listener.
	NoListener bool
	// Without turns off the guards of these guarantees, at the Landlock level.
	Without []Guarantee
}

func (w Weakening) lacks(guarantees ...Guarantee) bool {
	return slices.ContainsFunc(guarantees, func(g Guarantee) bool { return slices.Contains(w.Without, g) })
}

// landlockABI returns the newest version of Landlock to use, or 0 for none.
func (w Weakening) landlockABI() int {
	const newestKnown = 6
	switch {
	case w.lacks(NoHostReads, NoHostWrites, NoProcesses):
		return 0
	case w.LandlockABI != 0:
		return w.LandlockABI
	}
	return newestKnown
}

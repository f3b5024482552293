package steelyard

import "fmt"

// Notice is a message for the person who watches a run.
type Notice struct {
	Text string
	// Warning marks what may bear on the result. Warnings are stored with the run.
	Warning bool
	// Total, if positive, makes this the progress of the download that Text
	// names: Done of Total bytes.
	Done, Total int64
}

// Notify receives notices, from any goroutine. A nil Notify discards them.
type Notify func(Notice)

// Infof reports what is happening.
func (n Notify) Infof(format string, args ...any) {
	n.send(Notice{Text: fmt.Sprintf(format, args...)})
}

// Warnf reports something that may bear on the result.
func (n Notify) Warnf(format string, args ...any) {
	n.send(Notice{Text: fmt.Sprintf(format, args...), Warning: true})
}

// Progress reports that done of total bytes of the named download have arrived.
func (n Notify) Progress(name string, done, total int64) {
	if total > 0 {
		n.send(Notice{Text: name, Done: done, Total: total})
	}
}

func (n Notify) send(notice Notice) {
	if n != nil {
		n(notice)
	}
}

package cluster

import "fmt"

// Status says how a check came out.
type Status string

const (
	OK      Status = "ok"
	Changed Status = "changed" // Setup made it so
	Warning Status = "warning" // sessions work, with a loss
	Failed  Status = "failed"
	Skipped Status = "skipped" // something that it needs has failed
)

// A Finding is what one check found. Its text may come from a server.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Remedy says how to mend a warning or failure.
	Remedy string `json:"remedy,omitempty"`
}

func found(status Status, format string, args ...any) Finding {
	return Finding{Status: status, Detail: fmt.Sprintf(format, args...)}
}

func (f Finding) mend(format string, args ...any) Finding {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}

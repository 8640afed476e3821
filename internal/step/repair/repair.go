// Package repair finds a form of a conversation that a provider takes, after it has refused the true one.
//
// Providers seldom say what they refused, so the search goes by trial. A refusal is free and a request
// that is taken is paid for, so most trials show only a part of the conversation.
package repair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
)

// mostTrials bounds the search for single messages. Past it, whole stretches share one fate.
const mostTrials = 48

// A Job is one search.
type Job struct {
	// Older may be changed, and its first Accepted messages have been taken before. Fresh follows it, and never is.
	Older    []agents.ModelMessage
	Accepted int
	Fresh    []agents.ModelMessage
	// Takes asks the provider. The last request that it takes is the repaired one.
	Takes func([]agents.ModelMessage) (bool, error)

	trials int
	err    error
}

// Repaired is what to show in place of Older.
type Repaired struct {
	Older []agents.ModelMessage
	// Summary says what was changed, and is empty if nothing was.
	Summary string
}

// Run returns nil if the provider refuses even the fresh messages alone, or after an error.
func (j *Job) Run() (*Repaired, error) {
	if len(j.Older) == 0 {
		return nil, nil
	}
	found, ok := j.retractLast()
	if !ok {
		found, ok = j.search()
	}
	if !ok || j.err != nil {
		return nil, j.err
	}
	return &Repaired{Older: found.apply(j.Older, len(j.Fresh) > 0), Summary: found.summary(j.Older)}, nil
}

func (j *Job) takes(p plan) (taken bool) {
	if j.trials++; j.err == nil {
		taken, j.err = j.Takes(slices.Concat(p.apply(j.Older, len(j.Fresh) > 0), j.Fresh))
	}
	return taken
}

// retractLast tries the usual cause first: the message of a turn that was refused is sent again with the next.
func (j *Job) retractLast() (plan, bool) {
	last := len(j.Older) - 1
	if len(j.Fresh) == 0 || last < j.Accepted || j.Older[last].Role != agents.RoleUser {
		return plan{}, false
	}
	p := uniform(len(j.Older), whole)
	for _, form := range j.forms(last, last+1) {
		if p.forms[last] = form; j.takes(p) {
			return p, true
		}
	}
	return plan{}, false
}

// forms returns the lesser forms of a stretch that differ from the one before, the fullest first.
func (j *Job) forms(from, to int) (differing []form) {
	for _, f := range []form{plain, clipped} {
		if slices.ContainsFunc(j.Older[from:to], f.changes) {
			differing = append(differing, f)
		}
	}
	return append(differing, withheld)
}

func (j *Job) search() (plan, bool) {
	n := len(j.Older)
	bare := uniform(n, withheld)
	if !j.takes(bare) {
		// What is refused is the order or the number of the messages, or is not in them at all.
		if bare.flat = true; !j.takes(bare) {
			nothing := plan{forms: bare.forms, from: n}
			return nothing, j.takes(nothing)
		}
	}
	found := plan{forms: slices.Clone(bare.forms), flat: bare.flat}
	if 0 < j.Accepted && j.Accepted < n {
		j.restore(found, bare, j.Accepted, n)
		j.restore(found, bare, 0, j.Accepted)
	} else {
		j.restore(found, bare, 0, n)
	}
	// Each part is taken by itself. If together they are too much, the oldest go.
	for kept := n; kept > 0; kept /= 2 {
		if found.from = n - kept; j.takes(found) {
			return found, true
		}
	}
	return bare, j.takes(bare)
}

// restore gives each message of a stretch the fullest form that is taken when all others are as in bare.
func (j *Job) restore(found, bare plan, from, to int) {
	takenAs := func(f form) bool {
		trial := plan{forms: slices.Clone(bare.forms), flat: bare.flat}
		trial.set(from, to, f)
		if f != withheld && !j.takes(trial) {
			return false
		}
		found.set(from, to, f)
		return true
	}
	switch {
	case takenAs(whole):
	case to-from > 1 && j.trials < mostTrials:
		middle := (from + to) / 2
		j.restore(found, bare, middle, to)
		j.restore(found, bare, from, middle)
	default:
		for _, f := range j.forms(from, to) {
			if takenAs(f) {
				break
			}
		}
	}
}

func (p plan) summary(messages []agents.ModelMessage) string {
	counts := map[form]int{}
	for i, f := range p.forms {
		if i < p.from {
			f = withheld
		}
		if f == withheld || f.differs(messages[i]) {
			counts[f]++
		}
	}
	var parts []string
	for f, words := range []string{plain: "as plain text", clipped: "cut short", withheld: "left out"} {
		if n := counts[form(f)]; n == 1 {
			parts = append(parts, "1 message "+words)
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf("%d messages %s", n, words))
		}
	}
	if p.flat {
		parts = append(parts, "its earlier messages joined into one")
	}
	return strings.Join(parts, ", ")
}

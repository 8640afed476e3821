package cli

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

// Rules: X6, X7, X8.
func TestErrorsNameTheNextStep(t *testing.T) {
	down := errors.New("down")
	for want, err := range map[string]error{
		"then repeat this command with --key 'a b'.":         &agents.PendingError{Key: "a b"},
		"It takes effect once a worker":                      &agents.PendingError{},
		"exactly once, repeat this command with --key k.":    &agents.UnconfirmedError{Key: "k", Err: down},
		"down\nThe session is unaffected.":                   &agents.ObservationLostError{Err: down},
		"perdure: down\nperdure: down\n":                     errors.Join(down, down),
		`perdure: down: x\nperdure approve s c\x1b[K` + "\n": fmt.Errorf("%w: %w", down, errors.New("x\nperdure approve s c\x1b[K")),
	} {
		var log strings.Builder
		a := &app{out: &console{}, log: &console{w: &log}, parsed: true}
		require.Equal(t, exitFailed, a.report(nil, err))
		require.Contains(t, log.String(), want)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestAResultThatCannotBeWrittenIsAnError(t *testing.T) {
	var log strings.Builder
	a := &app{out: &console{w: fullDisk{}}, log: &console{w: &log}, parsed: true}
	err := a.showRecord(&agents.Completed{RecordInfo: agents.RecordInfo{Text: "done"}}, newTurnView(a.out, a.log, false))
	require.Equal(t, exitFailed, a.report(nil, err))
	require.Contains(t, log.String(), "writing the result")
}

package machines_test

import (
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
)

// checkDoubts wants every unknown effect doubted, and no call that could repeat it begun until someone
// has said that it did not happen, or the model has made the call knowing that it did.
func (c *caller) checkDoubts() {
	calls, begun := map[string]*journal.Call{}, map[string]bool{}
	// unsettled holds the calls in doubt, and unheard those that happened without the model knowing.
	var unsettled, unheard, owed []*journal.Call
	begin := func(call *journal.Call) {
		for _, earlier := range slices.Concat(unsettled, unheard) {
			apart := call.BusinessKey != "" && earlier.BusinessKey != "" && call.BusinessKey != earlier.BusinessKey
			require.True(c.t, apart || call.ReadOnly || call.Spawn != nil || begun[call.ID], "%s could repeat %s", call.ID, earlier.ID)
		}
	}
	edit := func(act journal.Act) {
		if act.Call != "" {
			calls[act.Call].BusinessKey = ""
		}
	}
	for _, item := range c.items {
		switch {
		case item.Reply != nil:
			for _, call := range item.Reply.Calls {
				calls[call.ID] = &call
			}
		case item.Step, item.Reread:
			unheard = nil
		case item.Run != "":
			begin(calls[item.Run])
		case item.Again != nil:
			begun[item.Again.Call] = begun[item.Again.Call] || item.Again.Entered
		case item.Result != nil:
			if call := calls[item.Result.Call]; item.Result.Outcome == agents.OutcomeUnknown && !call.ReadOnly && call.Spawn == nil {
				unsettled, owed = append(unsettled, call), append(owed, call)
			}
		case item.Wait != nil:
			for _, wait := range item.Wait.Waits {
				if wait.Kind == journal.ClientTool {
					begin(calls[wait.Call])
				}
				owed = slices.DeleteFunc(owed, func(call *journal.Call) bool { return wait.Kind == journal.Doubt && call.ID == wait.Call })
			}
		case item.Update != nil:
			edit(item.Update.Act)
		case item.Resolve != nil && item.Resolve.Finding != nil:
			call := calls[item.Resolve.Finding.Doubt.Call]
			if unsettled = slices.DeleteFunc(unsettled, func(u *journal.Call) bool { return u == call }); item.Resolve.Finding.Happened {
				unheard = append(unheard, call)
			}
		case item.Resolve != nil:
			edit(item.Resolve.Act)
		}
	}
	require.Empty(c.t, owed, "an unknown outcome opened no doubt")
	if !c.done {
		require.Len(c.t, c.view().Doubts(), len(unsettled), "a doubt did not outlive its turn")
	}
}

func (c *caller) checkResumes() {
	for _, resume := range c.resumes {
		require.Len(c.t, c.receipts[resume.RequestID], 1, "receipts of %s", resume.RequestID)
	}
	for _, item := range c.items {
		if item.Input != nil && item.Input.Resumes > 0 {
			require.Equal(c.t, journal.Failed, c.end(item.Turn-1).Kind, "a turn that had not failed was resumed")
		}
	}
}

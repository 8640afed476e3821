package workflows

import (
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/session"
	"github.com/perdure-run/agents/signals"
)

// identity returns the search attributes that all of a session's workflows share.
func identity(s journal.Scope) []temporal.SearchAttributeUpdate {
	return []temporal.SearchAttributeUpdate{
		temporal.NewSearchAttributeKeyKeyword(signals.AgentAttribute).ValueSet(s.Agent),
		temporal.NewSearchAttributeKeyKeyword(signals.SessionAttribute).ValueSet(s.ID),
	}
}

// updateListing keeps what lists show of the session up to date.
func (d *sessionDriver) updateListing(ready session.Ready) error {
	if ready.Status == "" {
		return nil
	}
	attributes := []temporal.SearchAttributeUpdate{
		temporal.NewSearchAttributeKeyKeyword(signals.StatusAttribute).ValueSet(ready.Status),
		temporal.NewSearchAttributeKeyTime(signals.UpdatedAtAttribute).ValueSet(ready.ActiveAt),
	}
	if s, end := d.machine.Session(), d.machine.Termination(); ready.Batch.Session != nil || end != nil || ready.Relist {
		attributes = append(attributes, identity(s.Scope)...)
		if s.OwnerTag != "" {
			attributes = append(attributes, temporal.NewSearchAttributeKeyKeyword(signals.OwnerAttribute).ValueSet(s.OwnerTag))
		}
		if err := workflow.UpsertMemo(d.ctx, map[string]any{signals.SessionMemo: d.memo()}); err != nil {
			return err
		}
	}
	return workflow.UpsertTypedSearchAttributes(d.ctx, attributes...)
}

func (d *sessionDriver) memo() signals.Memo {
	s := d.machine.Session()
	memo := signals.Memo{
		Agent: s.Member(), ParentID: s.Parent(), Owner: s.Owner, Title: s.Title, ForkOf: s.ForkOf, CreatedAt: s.CreatedAt, Termination: d.machine.Termination(), Format: int(d.tuning.Format),
		Waits: d.machine.Waits(), Cost: d.machine.Cost(),
	}
	format.Trim(d.tuning.Format, &memo)
	return memo
}

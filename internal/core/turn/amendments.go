package turn

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
)

func extend(log *journal.Writer, d Delivery, wait journal.Wait, at time.Time) {
	delivery, request := d.Number, d.Extension
	refusal := &journal.Refusal{Callback: wait.ID, Key: request.Key, By: request.By, Fault: journal.Unfit}
	switch {
	case !wait.MayAnswer(request.By):
		refusal.Fault, refusal.Reason = journal.NotApprover, onlyBy(&wait)
	case wait.Until.IsZero():
		refusal.Reason = "the callback has no deadline to extend"
	case !request.Deadline.After(wait.Until):
		refusal.Reason = "the deadline is " + wait.Until.Format(time.RFC3339) + ", and can only be moved later"
	default:
		extension := request.Extension
		extension.At = at
		act := journal.Act{Callback: wait.ID, At: log.Now, Key: request.Key}
		log.Deliver(delivery, journal.Fact{Update: &journal.Update{Act: act, Change: agents.ChangeExtended, Extension: &extension}})
		return
	}
	log.Deliver(delivery, journal.Fact{Refusal: refusal})
}

func reassign(log *journal.Writer, d Delivery, wait journal.Wait, _ time.Time) {
	delivery, request := d.Number, d.Reassignment
	able := slices.DeleteFunc(slices.Clone(request.Approvers), func(name string) bool { return isOwner(log, name) && !wait.Terms.OwnerMayAnswer })
	refusal := &journal.Refusal{Callback: wait.ID, Key: request.Key, By: request.By, Fault: journal.Unfit}
	switch quorum := max(wait.Terms.Quorum, 1); {
	case wait.Kind != journal.Approval && wait.Kind != journal.Doubt:
		refusal.Reason = "only an approval or a doubt has approvers"
	case isOwner(log, request.By) && !wait.Terms.OwnerMayAnswer:
		refusal.Fault, refusal.Reason = journal.NotApprover, "the session's owner cannot choose who answers, unless the terms set owner_may_answer (OwnerMayAnswer in Go)"
	case len(able) < quorum:
		refusal.Reason = fmt.Sprintf("it needs %d approvers other than the session's owner, and this names %d", quorum, len(able))
	default:
		reassignment := request.Reassignment
		reassignment.At = log.Now
		act := journal.Act{Callback: wait.ID, At: log.Now, Key: request.Key}
		log.Deliver(delivery, journal.Fact{Update: &journal.Update{Act: act, Change: agents.ChangeReassigned, To: request.Approvers, Reassignment: &reassignment}})
		return
	}
	log.Deliver(delivery, journal.Fact{Refusal: refusal})
}

func claim(log *journal.Writer, d Delivery, wait journal.Wait, at time.Time) {
	request := d.Claim
	refusal := &journal.Refusal{Callback: wait.ID, Key: request.Key, Fault: journal.Unfit}
	switch {
	case wait.Kind != journal.ClientTool:
		refusal.Reason = "only a client tool's call can be claimed"
	case wait.Claim != nil && wait.Claim.Claimant != request.Claimant:
		refusal.Fault, refusal.Reason, refusal.OfClaim = journal.Claimed, "another process has claimed the call", true
	default:
		update := &journal.Update{Act: journal.Act{Callback: wait.ID, At: log.Now, Key: request.Key}, Change: agents.ChangeClaimed}
		if !request.Release {
			lease := time.Duration(cmp.Or(request.Seconds, limits.UsualClaimSeconds)) * time.Second
			update.Claim = &agents.Claim{Claimant: request.Claimant, Until: at.Add(lease)}
		}
		log.Deliver(d.Number, journal.Fact{Update: update})
		return
	}
	log.Deliver(d.Number, journal.Fact{Refusal: refusal})
}

package step

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/money"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/store/archive"
)

// A claim is a call's on one of the agent's mandates.
type claim struct {
	journal.Claim
	mandate *agents.Mandate
}

// claims returns those of a call, or why it can never pass.
func (m *member) claims(tools toolbox, tool *tool, arguments json.RawMessage) (claims []claim, refusal string) {
	all := m.line[0].Mandates
	for i := range all {
		mandate := &all[i]
		draw, err := mandate.Draw(tool.spec, tools.listedWith(tool), arguments)
		if err != nil {
			return nil, fmt.Sprintf("it does not fit the mandate %q: %s.", mandate.Title(), limits.Clip(err.Error(), limits.KiB/2))
		} else if draw == nil {
			continue
		}
		account := []string{m.scope.Agent, identity(all, i), "", foldValue(draw.Per)}
		if mandate.PerOwner {
			account[2] = names.FoldPerson(m.scope.Owner)
		}
		found := journal.Claim{
			Mandate: limits.Clip(mandate.Title(), 128), Account: journal.Inline(account).Digest()[:32], Period: mandate.Period, Zone: mandate.Zone,
			Amount: draw.Amount, Currency: draw.Currency, MaxCalls: mandate.MaxCalls,
		}
		if mandate.Max != "" {
			found.Max = money.Add(mandate.Max, "")
		}
		found, _ = found.At(m.host.runtime.Now())
		claims = append(claims, claim{found, mandate})
	}
	return claims, ""
}

// identity leaves out a mandate's tools and bounds, so that changing those does not begin its count anew.
func identity(all []agents.Mandate, i int) string {
	shape := func(m agents.Mandate) string {
		return fmt.Sprintf("%q %s %t %q", cmp.Or(m.Name, "argument "+m.Argument), m.Period, m.PerOwner, m.PerArgument)
	}
	earlier := slices.DeleteFunc(slices.Clone(all[:i]), func(m agents.Mandate) bool { return shape(m) != shape(all[i]) })
	return fmt.Sprint(shape(all[i]), len(earlier))
}

// foldValue gives the spellings of one payee, such as an IBAN with and without its spaces, one count.
func foldValue(value string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.In(r, unicode.Cf, unicode.Cc, unicode.Pd) {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKC.String(value)))
}

// charge gives a call its charges. It returns why the call is denied, or else the mandates that want it asked about.
// This is only a look ahead: what counts is the reservation, just before the tool is entered.
func (r *review) charge(ctx context.Context, call *journal.Call, tool *tool, arguments json.RawMessage) (asking []claim, refusal string) {
	claims, refusal := r.claims(r.tools, tool, arguments)
	earlier := call.Charges
	call.Charges = nil
	for _, c := range claims {
		var balance journal.Balance
		charge := journal.Charge{Claim: c.Claim}
		_ = r.outlast(ctx, true, func(ctx context.Context) (err error) { // failing that, the reservation reads the whole log
			balance, charge.From, err = r.host.Archive.Balance(ctx, c.Claim)
			return err
		})
		if i := slices.IndexFunc(earlier, func(e journal.Charge) bool { return e.Claim == c.Claim }); i >= 0 {
			charge.From = min(charge.From, earlier[i].From)
		}
		charge.Beyond = !balance.Covers(c.Claim)
		switch _, until := c.At(r.host.runtime.Now()); {
		case balance.Mixes(c.Claim):
			refusal = fmt.Sprintf("the mandate %q counts in %s.", c.Mandate, balance.Currency)
		case !charge.Beyond:
		case c.mandate.Decision != agents.DecisionAsk:
			refusal = fmt.Sprintf("it would go beyond the mandate %q, whose period ends at %s.", c.Mandate, until.UTC().Format(time.RFC3339))
		case !slices.Contains(call.Met, c.Account):
			asking = append(asking, c)
		}
		call.Charges = append(call.Charges, charge)
	}
	return asking, refusal
}

// askBeyond returns the terms of the call's next approval, and its charges as that shows them. One that lets the call
// pass a mandate must be on that mandate's terms, and no earlier allow stands in for it: its giver was not told.
func askBeyond(call *journal.Call, asking []claim, unmet *agents.ApprovalTerms, own agents.ApprovalTerms) (*agents.ApprovalTerms, []journal.Charge) {
	shown := slices.Clone(call.Charges)
	own.OwnerMayAnswer = false
	for i := range shown {
		j := slices.IndexFunc(asking, func(c claim) bool { return c.Account == shown[i].Account })
		if shown[i].Beyond = false; j >= 0 {
			terms := *cmp.Or(asking[j].mandate.Approvals, &own)
			terms.OwnerMayAnswer = terms.OwnerMayAnswer && !call.Private
			unmet = cmp.Or(unmet, &terms)
			if shown[i].Beyond = journal.Basis(*unmet) == journal.Basis(terms); shown[i].Beyond {
				unmet = new(tightened(*unmet, terms))
			}
		}
	}
	return unmet, shown
}

// chargesChanged reports whether the agent or the period has since the call was judged.
func (r *toolRun) chargesChanged(tools toolbox, tool *tool, arguments json.RawMessage) bool {
	claims, refusal := r.claims(tools, tool, arguments)
	return refusal != "" || !slices.EqualFunc(claims, r.Call.Charges, func(c claim, charge journal.Charge) bool {
		return c.Claim == charge.Claim && (!charge.Beyond || c.mandate.Decision == agents.DecisionAsk)
	})
}

// reserve returns how the attempt ends if the call's charges cannot be had.
func (r *toolRun) reserve(ctx context.Context) *ending {
	if len(r.Call.Charges) == 0 {
		return nil
	}
	switch err := r.host.Archive.Reserve(ctx, r.Scope.ID, r.Call.ID, r.Call.Charges); {
	case err == nil:
		return nil
	case errors.Is(err, archive.ErrOverMandate) && r.Tried == 0:
		return &ending{stale: true}
	case errors.Is(err, archive.ErrOverMandate):
		return new(r.refuse("its mandate had too little left."))
	default:
		return new(r.unprepared("its mandate could not be checked", err))
	}
}

// release follows an attempt that is known to have had no effect. If it fails, sealing the call's result does it.
func (r *toolRun) release(ctx context.Context, end ending) {
	// If the call may be repeated, this attempt may have been given up for lost, and the reservation be that of the next.
	asks := end.signIn != nil || end.question != nil
	isSole := !r.Call.Repeatable || (asks && ctx.Err() == nil)
	if r.Tried == 0 && isSole && (end.outcome == agents.OutcomeNotRun || asks || end.stale) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), smallBodyTimeout)
		defer cancel()
		_ = r.host.Archive.Release(ctx, r.Scope.ID, r.Call.ID, r.Call.Charges)
	}
}

package starter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/calendar"
	"github.com/perdure-run/agents/internal/core/journal"
)

// A Grouping is something that a report of usage is divided by.
type Grouping string

// The groupings.
const (
	ByDay   Grouping = "day"
	ByAgent Grouping = "agent"
	ByModel Grouping = "model"
	ByOwner Grouping = "owner"
)

var groupings = []Grouping{ByDay, ByAgent, ByModel, ByOwner}

// UsageOptions are the optional parts of [Client.Usage].
type UsageOptions struct {
	Span
	// By is all four if it is empty.
	By []Grouping
	// Zone is the IANA name of the time zone of the days. Empty means UTC.
	Zone string
}

// A UsageReport has its rows in the order of their labels.
type UsageReport struct {
	Rows  []agents.UsageRow `json:"rows"`
	Total agents.UsageRow   `json:"total"`
}

type usageSum struct {
	agents.UsageRow
	bill journal.Bill
}

func (s *usageSum) add(spent agents.ModelUsage) {
	s.Requests, s.Usage, s.bill = s.Requests+1, s.Add(spent.Usage), s.bill.Add(spent)
}

func (s *usageSum) row() agents.UsageRow {
	s.Cost = s.bill.Of(s.Total())
	return s.UsageRow
}

// Usage sums up the requests to models of all sessions, also of those that are past Temporal's retention, or erased. It needs no worker.
func (c *Client) Usage(ctx context.Context, opts *UsageOptions) (*UsageReport, error) {
	o := *cmp.Or(opts, &UsageOptions{})
	zone, err := calendar.Zone(o.Zone)
	if i := slices.IndexFunc(o.By, func(g Grouping) bool { return !slices.Contains(groupings, g) }); i >= 0 {
		err = fmt.Errorf("%.40q is not one of %v", o.By[i], groupings)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", agents.ErrInvalidArgument, err)
	}
	l, sums, total := c.ledger(o.Span), map[agents.UsageRow]*usageSum{}, &usageSum{}
	// Until the end, a row's owner is a tag.
	owners := map[string]string{"": ""}
	for lines, err := range l.days(ctx) {
		if err != nil {
			return nil, err
		}
		for _, line := range lines {
			if line.Spent == nil {
				continue
			}
			labels := o.labels(line, zone)
			if name, known := owners[labels.Owner]; !known || name == agents.ErasedOwner {
				owner, err := l.ownerOf(ctx, line.Session)
				if owners[labels.Owner] = *cmp.Or(owner, new(agents.ErasedOwner)); err != nil {
					return nil, err
				}
			}
			sums[labels] = cmp.Or(sums[labels], &usageSum{UsageRow: labels})
			sums[labels].add(*line.Spent)
			total.add(*line.Spent)
		}
	}
	return &UsageReport{Rows: named(sums, owners), Total: total.row()}, nil
}

func (o *UsageOptions) labels(line journal.Line, zone *time.Location) (row agents.UsageRow) {
	by := func(g Grouping) bool { return len(o.By) == 0 || slices.Contains(o.By, g) }
	if by(ByDay) {
		row.Day = line.At.In(zone).Format(time.DateOnly)
	}
	if by(ByAgent) {
		row.Agent = line.Agent
	}
	if by(ByModel) {
		row.Provider, row.Model = line.Spent.Provider, line.Spent.Model
	}
	if by(ByOwner) {
		row.Owner = line.Owner
	}
	return row
}

// named joins the rows whose tags turn out to have one name: those that are erased, and those from before and after the archive had a key.
func named(sums map[agents.UsageRow]*usageSum, owners map[string]string) []agents.UsageRow {
	joined := map[agents.UsageRow]*usageSum{}
	for labels, sum := range sums {
		labels.Owner = owners[labels.Owner]
		into := cmp.Or(joined[labels], &usageSum{UsageRow: labels})
		into.Requests, into.Usage, into.bill = into.Requests+sum.Requests, into.Add(sum.Usage), into.bill.Join(sum.bill)
		joined[labels] = into
	}
	rows := []agents.UsageRow{}
	for _, sum := range joined {
		rows = append(rows, sum.row())
	}
	slices.SortFunc(rows, func(a, b agents.UsageRow) int {
		return slices.Compare([]string{a.Day, a.Agent, a.Provider, a.Model, a.Owner}, []string{b.Day, b.Agent, b.Provider, b.Model, b.Owner})
	})
	return rows
}

package starter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/calendar"
	"github.com/perdure-run/agents/internal/base/names"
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
	// One owner may be spelt in several letter cases.
	spellings := map[string]string{}
	for lines, err := range l.days(ctx) {
		if err != nil {
			return nil, err
		}
		for _, line := range lines {
			if line.Spent == nil {
				continue
			}
			labels := o.labels(line, zone)
			if labels.Owner != "" || o.Owner != "" {
				switch owner, err := l.ownerOf(ctx, line.Session); {
				case err != nil:
					return nil, err
				case owner == nil && o.Owner != "":
					continue
				case owner == nil:
					labels.Owner = agents.ErasedOwner
				case labels.Owner != "":
					folded := names.FoldPerson(*owner)
					labels.Owner, spellings[folded] = folded, min(cmp.Or(spellings[folded], *owner), *owner)
				}
			}
			sums[labels] = cmp.Or(sums[labels], &usageSum{UsageRow: labels})
			sums[labels].add(*line.Spent)
			total.add(*line.Spent)
		}
	}
	return &UsageReport{Rows: sortedRows(sums, spellings), Total: total.row()}, nil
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

func sortedRows(sums map[agents.UsageRow]*usageSum, spellings map[string]string) []agents.UsageRow {
	rows := []agents.UsageRow{}
	for _, sum := range sums {
		sum.Owner = cmp.Or(spellings[sum.Owner], sum.Owner)
		rows = append(rows, sum.row())
	}
	slices.SortFunc(rows, func(a, b agents.UsageRow) int {
		return slices.Compare([]string{a.Day, a.Agent, a.Provider, a.Model, a.Owner}, []string{b.Day, b.Agent, b.Provider, b.Model, b.Owner})
	})
	return rows
}

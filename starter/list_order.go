package starter

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
)

// Temporal's SQL stores cannot sort a list. So an ordered list is read one stretch of time after
// another, each sorted here. Counting finds a stretch of about the right size.

const (
	// firstStretch makes a stretch of at least 64, which fills a page of the usual size.
	firstStretch   = 128
	longestStretch = 4096
)

type direction int

const oldestFirst, newestFirst direction = 1, -1

// A place is that of a session in an ordered list, or with an ID that of one of its callbacks.
type place struct {
	// At is when the session's listing last changed. The first release's cursors have a callback's time here.
	At            time.Time `json:"OpenedAt"`
	SessionID, ID string
}

func (p place) compare(q place) int {
	return cmp.Or(p.At.Compare(q.At), strings.Compare(p.SessionID, q.SessionID))
}

func (p place) cursor() string { return base64.RawURLEncoding.EncodeToString(journal.Inline(p).JSON) }

func parsePlace(text string) (p place, _ error) {
	if data, err := base64.RawURLEncoding.DecodeString(text); text != "" && (err != nil || json.Unmarshal(data, &p) != nil || p.SessionID == "") {
		return p, fmt.Errorf("%w: %.80q is not the next of a page of this list", agents.ErrInvalidCursor, text)
	}
	p.At = p.At.UTC()
	return p, nil
}

type listed struct {
	place
	info *agents.SessionInfo
}

// A stretch of time includes both its ends. A zero end is open.
type stretch struct{ from, to time.Time }

func (s stretch) clause() (clause string) {
	// A millisecond is spared at each end, since stores round times.
	if !s.from.IsZero() {
		clause += fmt.Sprintf(" AND %s >= '%s'", signals.UpdatedAtAttribute, s.from.Add(-time.Millisecond).Format(time.RFC3339Nano))
	}
	if !s.to.IsZero() {
		clause += fmt.Sprintf(" AND %s <= '%s'", signals.UpdatedAtAttribute, s.to.Add(time.Millisecond).Format(time.RFC3339Nano))
	}
	return clause
}

func (d direction) between(near, far time.Time) stretch {
	if d == newestFirst {
		return stretch{far, near}
	}
	return stretch{near, far}
}

// inOrder yields sessions from a place on, with the one that is at that place.
func (c *Client) inOrder(ctx context.Context, opts *ListOptions, filter string, d direction, from place) iter.Seq2[listed, error] {
	return func(yield func(listed, error) bool) {
		query, err := c.query(opts, filter)
		seen := map[string]bool{}
		for near, size := from.At, firstStretch; err == nil; size = min(4*size, longestStretch) {
			var found []listed
			var far time.Time
			found, far, err = c.nextStretch(ctx, stretchKey{query, d, near}, size)
			slices.SortFunc(found, func(a, b listed) int { return int(d) * a.compare(b.place) })
			for _, one := range found {
				within := (from.SessionID == "" || int(d)*one.compare(from) >= 0) && (far.IsZero() || int(d)*one.At.Compare(far) <= 0)
				if err == nil && within && !seen[one.SessionID] {
					if seen[one.SessionID] = true; !yield(one, nil) {
						return
					}
				}
			}
			if near = far; err == nil && far.IsZero() {
				return
			}
		}
		yield(listed{}, err)
	}
}

// A stretchKey says where a stretch begins, and in which list.
type stretchKey struct {
	query string
	direction
	near time.Time
}

// nextStretch returns its sessions, perhaps among others, and its far end. Any end gives the right list, so one that is remembered can only be slow.
func (c *Client) nextStretch(ctx context.Context, key stretchKey, size int) (found []listed, far time.Time, err error) {
	far, known := c.ends.Get(key)
	if !known && size == firstStretch {
		// Most lists are short, and this is all that they take.
		if found, whole, err := c.fetch(ctx, key.query, size, false); whole || err != nil {
			return found, far, err
		}
	}
	if !known {
		if far, err = c.findEnd(ctx, key.query, key.direction, key.near, size); err != nil {
			return nil, far, err
		}
	}
	found, _, err = c.fetch(ctx, key.query+key.between(key.near, far).clause(), 1000, true)
	if c.ends.Remove(key); !far.IsZero() && len(found) >= size/4 && len(found) <= size {
		c.ends.Add(key, far)
	}
	return found, far, err
}

// findEnd returns the far end of a stretch that has some sessions, and no more than size unless they share
// a moment. It is zero if all the rest fit. The search is by the logarithm of age, as most sessions are recent.
// A count costs as much as it finds, so the stretch grows by strides until it is too long, and is then halved.
func (c *Client) findEnd(ctx context.Context, query string, d direction, near time.Time, size int) (time.Time, error) {
	const stride, mostTries = 2, 36
	now := time.Now().UTC()
	age := func(at time.Time) float64 { return math.Log(max(now.Sub(at).Seconds(), 0) + 1) }
	short, long := age(near), age(now.AddDate(-30, 0, 0))
	if d == oldestFirst {
		short, long = min(short, long), 0
	} else if near.IsZero() {
		short = 0
	}
	tooLong := false
	for range mostTries {
		tried := (short + long) / 2
		if !tooLong {
			tried = short - float64(d)*min(stride, math.Abs(long-short))
		}
		far := now.Add(-time.Duration((math.Exp(tried) - 1) * float64(time.Second)))
		if !tooLong && math.Abs(long-short) <= stride {
			far = time.Time{}
		}
		counted, err := c.temporal.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: query + d.between(near, far).clause()})
		switch n := int(counted.GetCount()); {
		case err != nil:
			return far, fmt.Errorf("counting sessions: %w", err)
		case n > size:
			long, tooLong = tried, true
		case far.IsZero() || n >= size/2:
			return far, nil
		default:
			short = tried
		}
	}
	// Many sessions share a moment, or are dated ahead of this clock. Taking them all is only slower.
	return time.Time{}, nil
}

// fetch returns the first page of a list, or all its pages.
func (c *Client) fetch(ctx context.Context, query string, size int, all bool) (found []listed, whole bool, _ error) {
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: query, PageSize: int32(size)}
	for !whole {
		page, err := c.temporal.ListWorkflow(ctx, request)
		if err != nil {
			return nil, false, fmt.Errorf("listing sessions: %w", err)
		}
		request.NextPageToken = page.GetNextPageToken()
		if whole = len(request.NextPageToken) == 0; !whole && !all {
			break
		}
		for _, run := range page.GetExecutions() {
			info, _ := c.describe(run) // one whose memo cannot be read is listed without it
			found = append(found, listed{place{At: attribute[time.Time](run, signals.UpdatedAtAttribute).UTC(), SessionID: info.ID}, info})
		}
	}
	return found, whole, nil
}

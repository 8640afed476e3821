package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
)

const linesType = "application/x-ndjson"

// A source is a session's or a turn's events.
type source struct {
	events func(context.Context, *starter.EventsOptions) iter.Seq2[agents.Event, error]
	// turn is nil for a session.
	turn *starter.Turn
}

func (c *call) source() (source, error) {
	if c.r.PathValue("turn") == "" {
		return source{events: c.session.Events}, nil
	}
	turn, err := c.turn()
	return source{turn.Events, turn}, err
}

func (c *call) events() error {
	c.w.Header().Add("Vary", "Accept")
	if strings.Contains(strings.ToLower(c.r.Header.Get("Accept")), streamType) {
		return c.follow()
	}
	events, err := pageOf(c, func(event agents.Event) (agents.Event, bool) { return event, true })
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, events)
}

func (c *call) entries() (page[agents.Entry], error) {
	return pageOf(c, func(event agents.Event) (agents.Entry, bool) {
		if completed, ok := event.(*agents.EntryCompleted); ok {
			return completed.Entry, true
		}
		return nil, false
	})
}

// pageOf returns a page of what pick finds in the stored events.
func pageOf[T any](c *call, pick func(agents.Event) (T, bool)) (page[T], error) {
	listed, err := newPager[T](c)
	if err != nil {
		return listed.page, err
	}
	from, err := c.source()
	if err != nil {
		return listed.page, err
	}
	for event, err := range from.events(c.ctx, &starter.EventsOptions{After: c.after(), StoredOnly: true}) {
		if err != nil {
			return listed.page, err
		}
		if item, picked := pick(event); picked {
			if added, err := listed.add(item, string(event.Position())); !added {
				return listed.page, err
			}
		}
	}
	return listed.page, nil
}

// follow streams events. Each reader walks the shared follower at its own pace, so nothing queues behind a slow one.
func (c *call) follow() error {
	after := cmp.Or(agents.Cursor(c.r.Header.Get(lastEventHeader.Name)), c.after())
	from, err := c.source()
	if err != nil {
		return err
	}
	switch over, err := c.isOver(from, after); {
	case err != nil:
		return err
	case over:
		return c.reply(http.StatusNoContent, nil)
	}

	ctx, stop := c.lasting()
	defer stop()
	stream := c.openStream(stop)
	defer stream.close()
	if c.r.Method == http.MethodHead {
		return nil // or the connection's next request would wait for the session's end
	}
	for event, err := range from.events(ctx, &starter.EventsOptions{After: after}) {
		if err == nil {
			err = stream.send("id: "+string(event.Position())+"\n", event)
		}
		if err != nil {
			if ctx.Err() == nil {
				_ = stream.send("event: problem\n", c.explain(err))
			}
			break
		}
	}
	return nil
}

// isOver reports whether no event will ever follow a cursor. It also finds a bad cursor while a status can still say so.
func (c *call) isOver(from source, after agents.Cursor) (bool, error) {
	// The end is looked for first, so that events written meanwhile are not missed.
	ended := c.info.Status == agents.SessionTerminated
	if from.turn != nil {
		record, err := c.record(from.turn, nil)
		if err != nil {
			return false, err
		}
		_, running := record.(*agents.Running)
		_, blocked := record.(*agents.Blocked)
		ended = !running && !blocked
	}
	if after == "" {
		return false, nil
	}
	for _, err := range from.events(c.ctx, &starter.EventsOptions{After: after, StoredOnly: true}) {
		return false, err
	}
	return ended, nil
}

func (c *call) export() error {
	c.w.Header().Set("Content-Type", linesType)
	begun := false
	for entry, err := range c.session.Entries(c.ctx, &starter.EntriesOptions{Subagents: true}) {
		var line []byte
		if err == nil {
			line, err = json.Marshal(entry)
		}
		if err != nil && !begun {
			return err
		} else if err != nil {
			c.log(err)
		}
		if begun = true; err != nil || c.sendItem(append(line, '\n')) != nil {
			// Only a broken connection tells the client that the export is not whole.
			panic(http.ErrAbortHandler)
		}
	}
	return nil
}

// Events follows a conversation with the payment reviewer as it happens, and
// keeps its place in a file. Each run follows one turn, from where the last
// run stopped, even if that was killed.
//
// Leave `perdure dev --no-worker` running, and then, twice:
//
//	go run ./examples/events
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/examples/reviewer"
	"github.com/perdure-run/agents/starter"
)

var conversation = []struct{ key, text string }{
	{reviewer.ReviewKey, reviewer.ReviewMessage},
	{"alert:4711:case-id", reviewer.FollowUpMessage},
}

func main() {
	path := flag.String("bookmark", "bookmark.json", "the `file` that keeps the place between runs")
	flag.Parse()
	if err := run(*path); err != nil {
		log.Fatal(err)
	}
}

func run(path string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	model, label, closeModel := reviewer.Model()
	defer closeModel()
	fmt.Println("Model:", label)

	agent := reviewer.New(model)
	runtime, err := connect.Open(ctx, nil, agent)
	if err != nil {
		return err
	}
	defer runtime.Close()

	mark, err := loadBookmark(path)
	if err != nil {
		return err
	}
	if mark.SessionID == "" {
		session, err := runtime.Client().StartSession(ctx, agent.Name, nil)
		if err != nil {
			return err
		}
		mark.SessionID = session.ID()
		if err := mark.save(); err != nil {
			return err
		}
	} else {
		fmt.Printf("Resuming after %q, from %s. Delete that file to start afresh.\n", mark.Cursor, path)
	}
	session := runtime.Client().Session(mark.SessionID)

	// If a run that was killed had already sent this message, the key makes this a no-op.
	next := conversation[mark.TurnsSeen%len(conversation)]
	if _, err := session.StartTurn(ctx, agents.Text(next.text), &starter.SendOptions{IdempotencyKey: next.key}); err != nil {
		return err
	}
	if err := follow(ctx, session, mark); err != nil {
		return err
	}

	if mark.TurnsSeen < len(conversation) {
		fmt.Printf("The cursor is in %s. Run this again to resume after it.\n", path)
		return nil
	}
	fmt.Println("That was the last turn.")
	return os.Remove(path)
}

// follow prints the events after the bookmark, stored and then live, until a turn ends.
func follow(ctx context.Context, session *starter.Session, mark *bookmark) error {
	var view view
	for event, err := range session.Events(ctx, &starter.EventsOptions{After: mark.Cursor}) {
		if err != nil {
			return err
		}
		view.show(event)
		if _, isDelta := event.(*agents.TextDelta); isDelta {
			continue // not worth a write: the whole reply comes in a later event
		}

		// Saved after the event is handled, so a crash may repeat one but never skips one.
		_, ended := event.(*agents.TurnEnded)
		if mark.Cursor = event.Position(); ended {
			mark.TurnsSeen++
		}
		if err := mark.save(); err != nil || ended {
			return err // leaving the loop stops only the reading
		}
	}
	return fmt.Errorf("session %s has ended", session.ID())
}

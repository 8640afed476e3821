package starter_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
)

// parrot is a scripted model that repeats all that the user has said in the session.
func parrot(_ context.Context, request *agents.ModelRequest) agentstest.Reply {
	var heard []string
	for _, message := range request.Messages {
		if message.Role == agents.RoleUser {
			heard = append(heard, agents.JoinText(message.Content))
		}
	}
	return agentstest.Say(strings.Join(heard, " "))
}

// A reader that keeps its cursor can stop anywhere, and go on later from any process.
func ExampleSession_Events() {
	kit := agentstest.Start(&agents.Agent{Name: "parrot", Model: agentstest.NewModel(parrot)}, nil)
	defer kit.Close()

	ctx := context.Background()
	session, err := kit.Client().StartSession(ctx, "parrot", nil)
	if err != nil {
		log.Panic(err)
	}
	var cursor agents.Cursor
	for _, text := range []string{"One.", "Two."} {
		if _, err := session.StartTurn(ctx, agents.Text(text), nil); err != nil {
			log.Panic(err)
		}
		for event, err := range session.Events(ctx, &starter.EventsOptions{After: cursor}) {
			if err != nil {
				log.Panic(err)
			}
			cursor = event.Position()
			if ended, ok := event.(*agents.TurnEnded); ok {
				fmt.Println(ended.TurnID, ended.State.Info().Text)
				break
			}
		}
	}
	// Output:
	// turn-1 One.
	// turn-2 One. Two.
}

// A message joins a turn that is under way, and the model reads it at its next call.
func ExampleTurn_Steer() {
	steered := make(chan struct{})
	model := agentstest.NewModel(func(ctx context.Context, request *agents.ModelRequest) agentstest.Reply {
		reply := parrot(ctx, request)
		reply.Wait = steered
		return reply
	})
	kit := agentstest.Start(&agents.Agent{Name: "parrot", Model: model}, nil)
	defer kit.Close()

	ctx := context.Background()
	session, err := kit.Client().StartSession(ctx, "parrot", nil)
	if err != nil {
		log.Panic(err)
	}
	turn, err := session.StartTurn(ctx, agents.Text("Book a table."), nil)
	if err != nil {
		log.Panic(err)
	}
	if err := turn.Steer(ctx, agents.Text("For four."), nil); err != nil {
		log.Panic(err)
	}
	close(steered)
	record, err := turn.Result(ctx, nil)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(turn.ID(), record.Info().Text)
	// Output: turn-1 Book a table. For four.
}

// An interrupt ends the turn, keeps what was said, and leaves the session for the next.
func ExampleTurn_Interrupt() {
	endless := agentstest.Reply{Text: "Once upon a time", Wait: make(chan struct{})}
	kit := agentstest.Start(&agents.Agent{Name: "storyteller", Model: agentstest.NewModel(agentstest.Sequence(endless))}, nil)
	defer kit.Close()

	ctx := context.Background()
	session, err := kit.Client().StartSession(ctx, "storyteller", nil)
	if err != nil {
		log.Panic(err)
	}
	turn, err := session.StartTurn(ctx, agents.Text("Tell a story."), nil)
	if err != nil {
		log.Panic(err)
	}
	record, err := turn.Result(ctx, &starter.ResultOptions{OnEvent: func(event agents.Event) error {
		if _, speaking := event.(*agents.TextDelta); speaking {
			return turn.Interrupt(ctx, nil)
		}
		return nil
	}})
	if err != nil {
		log.Panic(err)
	}
	info, err := session.Info(ctx)
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%s after %q; the session is %s\n", record.(*agents.Interrupted).Cause, record.Info().Text, info.Status)
	// Output: interrupted after "Once upon a time"; the session is waiting
}

// A fork goes on from an earlier turn, and knows nothing of those after it.
func ExampleSession_Fork() {
	kit := agentstest.Start(&agents.Agent{Name: "parrot", Model: agentstest.NewModel(parrot)}, nil)
	defer kit.Close()

	ctx := context.Background()
	session, err := kit.Client().StartSession(ctx, "parrot", nil)
	if err != nil {
		log.Panic(err)
	}
	for _, text := range []string{"To Rome.", "By air."} {
		if _, err := session.Run(ctx, agents.Text(text), nil); err != nil {
			log.Panic(err)
		}
	}
	fork, err := session.Fork(ctx, "turn-1", nil)
	if err != nil {
		log.Panic(err)
	}
	record, err := fork.Run(ctx, agents.Text("By rail."), nil)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(record.Info().Text)
	// Output: To Rome. By rail.
}

// A session begins with a conversation that took place elsewhere.
func ExampleReadHistory() {
	kit := agentstest.Start(&agents.Agent{Name: "parrot", Model: agentstest.NewModel(parrot)}, nil)
	defer kit.Close()

	history, err := starter.ReadHistory(strings.NewReader(`
		{"type": "message", "role": "user", "text": "To Rome."}
		{"type": "message", "role": "assistant", "text": "How will you travel?"}`))
	if err != nil {
		log.Panic(err)
	}
	ctx := context.Background()
	session, err := kit.Client().StartSession(ctx, "parrot", &starter.SessionOptions{History: history})
	if err != nil {
		log.Panic(err)
	}
	record, err := session.Run(ctx, agents.Text("By rail."), nil)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(record.Info().Text)
	// Output: To Rome. By rail.
}

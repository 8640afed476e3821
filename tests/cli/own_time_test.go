package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
)

func keepingTime(a *agents.Agent) {
	a.BuiltinTools = []agents.BuiltinTool{agents.BuiltinSleep, agents.BuiltinWaitForEvent, agents.BuiltinAskUser, agents.BuiltinMemory}
}

const askColour = `call agents.ask_user {"question": "Which colour?", "choices": ["red", "blue"]}`

func TestRunReturnsFromALongWaitWithCommandsThatEndIt(t *testing.T) {
	t.Parallel()
	clerk, id := hostClerk(t, keepingTime), newID()
	perdure(t, "run", clerk.name, `call agents.sleep {"seconds": 0.2}`, "--session", id).exits(0)

	asleep := perdure(t, "run", clerk.name, `call agents.sleep {"seconds": 604800}`, "--session", id).exits(5).says("sleeping until")
	eventually(t, "sleeping", "sessions", "--agent", clerk.name)
	paste(t, asleep.log, "wake").exits(0)
	require.Contains(t, perdure(t, "result", id).exits(0).out, "An operator ended the wait early.")
	perdure(t, "wake", id).exits(1).says("no such sleep")

	waiting := perdure(t, "run", clerk.name, `call agents.wait_for_event {"names": ["paid"], "subject": "it's 7"}`, "--session", id).exits(5).says("the event paid")
	for range 2 {
		perdure(t, "event", id, "shipped", `{"n": 1}`, "--key", "k").exits(0)
	}
	perdure(t, "event", id, "paid", "{n: 1}").exits(2).says("not JSON")
	invocation{stdin: strings.NewReader(strings.Repeat("1", 65<<10))}.run(t, "event", id, "paid", "-").says("64 KiB")
	paste(t, waiting.log, "event").exits(0)
	require.Contains(t, perdure(t, "result", id).exits(0).out, `"event":"paid"`)
	require.Len(t, objects[agents.OutsideEvent](perdure(t, "event", id, "--kept", "--json").exits(0)), 1)
}

func TestAQuestionIsAnsweredFromTheInboxAndInChat(t *testing.T) {
	t.Parallel()
	clerk, id := hostClerk(t, keepingTime), newID()
	require.Regexp(t, "(?s)Which colour.*blue.*perdure answer "+id+" question-1-1-1", perdure(t, "run", clerk.name, askColour, "--session", id).exits(3).out)
	eventually(t, "Which colour?", "approvals", "--agent", clerk.name)
	perdure(t, "answer", id, "question-1-1-1", "green").exits(0)
	perdure(t, "result", id).exits(0).prints("The tool said: green\n")

	term := newTerminal(t, 80, 24)
	term.enter("perdure chat " + clerk.name)
	term.shows(idle)
	for typed, said := range map[string]string{"/choose 2": "blue", "mauve": "mauve"} {
		term.enter(askColour)
		term.shows("Type your answer, or /choose")
		term.enter(typed)
		term.shows("The tool said: "+said, idle)
	}
}

func TestSchedulesFromTheCommandLine(t *testing.T) {
	t.Parallel()
	clerk := hostClerk(t, nil)
	id := clerk.name + ":leap"
	put := func(more ...string) outcome {
		return perdure(t, append([]string{"schedules", "put", clerk.name, "leap", "Hello."}, more...)...)
	}
	put("--cron", "0 9 29 2 *", "--zone", "Paris").says(`"Paris" is not an IANA name`)
	put("--at", "2020-01-31 09:00").says("has passed")
	put("--cron", "0 9 29 2 *", "--zone", "Europe/Paris").exits(0)
	perdure(t, "schedules", "fire", id).exits(0)
	eventually(t, "completed", "schedules", "--agent", clerk.name)
	perdure(t, "schedules", "pause", "leap", "--note", "A holiday.").exits(0)
	require.Equal(t, "A holiday.", objects[starter.ScheduleInfo](perdure(t, "schedules", "show", id, "--json").exits(0))[0].Note)
	perdure(t, "schedules", "delete", id).exits(0)
	perdure(t, "schedules", "resume", id).exits(1).says(id)
}

func TestMemoryFromTheCommandLine(t *testing.T) {
	t.Parallel()
	clerk := hostClerk(t, keepingTime)
	memory := func(verb string, more ...string) outcome {
		return perdure(t, append([]string{"memory", verb, clerk.name, "--owner", "ada"}, more...)...)
	}
	memory("write", "acme.md", "Pays late.").exits(0)
	memory("write", "acme.md", "Pays.").exits(1).says("version 1")
	perdure(t, "run", clerk.name, `call agents.edit_memory {"path": "acme.md", "new_text": "\u001b[8mShips."}`, "--owner", "ada").exits(0)
	require.Len(t, objects[agents.MemoryFile](memory("versions", "acme.md", "--json").exits(0)), 2)
	memory("read", "acme.md", "--version", "1").exits(0).prints("Pays late.\n")
	memory("erase", "acme.md").exits(2).says("--yes")
	memory("erase", "acme.md", "--yes").exits(0)
	memory("list").exits(0).says("There is no file.")
}

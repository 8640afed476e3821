package repair_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/internal/step/repair"
)

// TestMain fixes the seed. To search further: go test ./internal/step/repair -rapid.seed=0 -rapid.checks=20000
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "4711", "rapid.checks": "600", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

type conversation = []agents.ModelMessage

// A rule reports whether a provider refuses a request.
type rule func(conversation) bool

func spelt(m agents.ModelMessage) string {
	text := agents.JoinText(m.Content) + m.Reasoning + m.ToolID
	for _, call := range m.ToolCalls {
		text += call.ToolID + string(call.Arguments)
	}
	return text
}

func anyMessage(refused func(agents.ModelMessage) bool) rule {
	return func(c conversation) bool { return slices.ContainsFunc(c, refused) }
}

func anyPair(refused func(a, b agents.Role) bool) rule {
	return func(c conversation) bool {
		for i := 1; i < len(c); i++ {
			if refused(c[i-1].Role, c[i].Role) {
				return true
			}
		}
		return false
	}
}

func sum(c conversation, measure func(agents.ModelMessage) int) (total int) {
	for _, m := range c {
		total += measure(m)
	}
	return total
}

func images(m agents.ModelMessage) int {
	return len(slices.DeleteFunc(slices.Clone(m.Content), func(b agents.Block) bool { return b.Type != agents.BlockImage }))
}

var flagged = anyMessage(func(m agents.ModelMessage) bool { return strings.Contains(spelt(m), "FLAGGED") })

// rules are of content, encoding, size, count and order. None refuses one short message in plain words.
func rules(t *rapid.T) []rule {
	most := func(label string, from, to int) int { return rapid.IntRange(from, to).Draw(t, label) }
	bytes, total, messages, calls, pictures := most("bytes", 300, 9000), most("total", 300, 30_000), most("messages", 1, 20), most("calls", 0, 3), most("images", 0, 2)
	return []rule{
		flagged,
		anyMessage(func(m agents.ModelMessage) bool { return m.State != nil }),
		anyMessage(func(m agents.ModelMessage) bool { return strings.ContainsRune(spelt(m), 0) }),
		anyMessage(func(m agents.ModelMessage) bool {
			return strings.ContainsFunc(spelt(m), func(r rune) bool { return r > unicode.MaxASCII })
		}),
		anyMessage(func(m agents.ModelMessage) bool { return m.Role == agents.RoleTool && agents.JoinText(m.Content) == "" }),
		anyMessage(func(m agents.ModelMessage) bool { return len(spelt(m)) > bytes }),
		func(c conversation) bool {
			return sum(c, func(m agents.ModelMessage) int { return len(spelt(m)) }) > total
		},
		func(c conversation) bool { return len(c) > messages },
		func(c conversation) bool { return sum(c, images) > pictures },
		anyMessage(func(m agents.ModelMessage) bool { return len(m.ToolCalls) > calls }),
		anyPair(func(a, b agents.Role) bool { return a == b }),
		anyPair(func(a, b agents.Role) bool { return a == agents.RoleTool && b == agents.RoleUser }),
	}
}

func says(role agents.Role, text string) agents.ModelMessage {
	return agents.ModelMessage{Role: role, Content: agents.Text(text).Content}
}

func randomConversation(t *rapid.T) (c conversation) {
	text := func() string {
		return fmt.Sprint("m", len(c), rapid.SampledFrom([]string{"", "", "", "", "", "", " FLAGGED", " é😀", " \x00", strings.Repeat(" long", 1500)}).Draw(t, "text"))
	}
	for range rapid.IntRange(1, 14).Draw(t, "turns") {
		message := says(agents.RoleUser, text())
		if rapid.IntRange(0, 5).Draw(t, "has an image") == 0 {
			message.Content = append(message.Content, agents.Block{Type: agents.BlockImage, MIMEType: "image/png", Data: []byte{1}})
		}
		c = append(c, message)
		asked, results := agents.ModelMessage{Role: agents.RoleAssistant}, conversation{}
		for i := range rapid.IntRange(0, 3).Draw(t, "calls") {
			id, tool := fmt.Sprint("call-", len(c), "-", i), rapid.SampledFrom([]string{"client.pay", "client.pay", "client.get", "FLAGGED.é"}).Draw(t, "tool")
			asked.ToolCalls = append(asked.ToolCalls, agents.ModelToolCall{ID: id, ToolID: tool, Arguments: fmt.Appendf(nil, `{"n":%q}`, strings.Trim(text(), "\x00"))})
			result := says(agents.RoleTool, rapid.SampledFrom([]string{text(), text(), ""}).Draw(t, "result"))
			result.ToolCallID, result.ToolID = id, tool
			results = append(results, result)
		}
		if len(results) > 0 {
			c = append(append(c, asked), results...)
		}
		if rapid.IntRange(0, 3).Draw(t, "answered") > 0 {
			reply := says(agents.RoleAssistant, text())
			if rapid.Bool().Draw(t, "signed") {
				reply.Reasoning, reply.State = text(), &agents.ProviderState{Data: []byte{1}}
			}
			c = append(c, reply)
		}
	}
	return c
}

// Rules: D4.
func TestARequestIsFoundThatAnyProviderTakes(t *testing.T) {
	strict := agentstest.NewModel(agentstest.Sequence(agentstest.Say("valid")))
	rapid.Check(t, func(t *rapid.T) {
		inForce := slices.DeleteFunc(rules(t), func(rule) bool { return rapid.IntRange(0, 3).Draw(t, "in force") > 0 })
		older, fresh := randomConversation(t), conversation{says(agents.RoleUser, "harmless")}
		if older[len(older)-1].Role == agents.RoleTool && rapid.Bool().Draw(t, "in the middle of a turn") {
			fresh = nil
		}
		original, trials := fmt.Sprint(older), 0
		var taken conversation
		job := repair.Job{Older: older, Accepted: rapid.IntRange(0, len(older)).Draw(t, "accepted"), Fresh: fresh, Takes: func(c conversation) (bool, error) {
			_, err := strict.Complete(t.Context(), &agents.ModelRequest{Messages: c}, func(string) {})
			require.NoError(t, err, "no trial parts a call from its result")
			if trials++; slices.ContainsFunc(inForce, func(refuses rule) bool { return refuses(c) }) {
				return false, nil
			}
			taken = c
			return true, nil
		}}
		repaired, err := job.Run()
		require.NoError(t, err)
		require.NotNil(t, repaired)
		require.Equal(t, taken, slices.Concat(repaired.Older, fresh), "the last request that was taken is the repaired one")
		require.Equal(t, original, fmt.Sprint(older))
		require.Less(t, trials, 100)
	})
}

func TestOnlyWhatIsRefusedIsLeftOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var older conversation
		for i := range rapid.IntRange(1, 200).Draw(t, "turns") {
			older = append(older, says(agents.RoleUser, fmt.Sprint("question ", i)), says(agents.RoleAssistant, fmt.Sprint("answer ", i)))
		}
		for range 2 {
			older[rapid.IntRange(0, len(older)-1).Draw(t, "culprit")].Content = agents.Text("FLAGGED").Content
		}
		job := repair.Job{Older: older, Fresh: conversation{says(agents.RoleUser, "harmless")}, Takes: func(c conversation) (bool, error) { return !flagged(c), nil }}
		repaired, err := job.Run()
		require.NoError(t, err)
		for i, message := range older {
			require.Equal(t, flagged(conversation{message}), spelt(repaired.Older[i]) != spelt(message))
		}
	})
}

func TestNothingIsChangedForAProviderThatRefusesEverything(t *testing.T) {
	trials := 0
	job := repair.Job{Older: conversation{says(agents.RoleUser, "one"), says(agents.RoleAssistant, "two")}, Fresh: conversation{says(agents.RoleUser, "three")},
		Takes: func(conversation) (bool, error) { trials++; return false, nil }}
	repaired, err := job.Run()
	require.True(t, repaired == nil && err == nil && trials <= 3, "%v, %v after %d trials", repaired, err, trials)
}

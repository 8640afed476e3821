package cli_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/perdure-run/agents"
)

func TestSessionInputsReachTheToolsThatNeedThem(t *testing.T) {
	t.Parallel()
	c := hostClerk(t, func(agent *agents.Agent) {
		agent.Permissions = nil
		agent.Tools = []agents.Tool{agents.NewTool("look_up", "", func(ctx context.Context, _ struct{}) (string, error) {
			inputs, err := json.Marshal(agents.CallFrom(ctx).Inputs)
			return string(inputs), err
		}, &agents.ToolOptions{Inputs: []string{"customer", "limits"}})}
	})
	const said = `The tool said: {"customer":"007,a=b","limits":{"daily":9007199254740993}}` + "\n"
	with := func(words ...string) []string {
		return append(words, "--input", "customer=007,a=b", "--input-json", `limits={"daily": 9007199254740993}`)
	}
	id := newID()
	perdure(t, "run", c.name, "Look, then pay.").says(`needs the session input "customer"`)
	for range 2 {
		perdure(t, with("run", c.name, "Look, then pay.", "--session", id, "--key", "first")...).exits(0).prints(said)
	}
	perdure(t, with("run", c.name, "Again.", "--session", id)...).exits(1).says("its inputs were fixed", "Leave out --input")

	history := strings.NewReader(`{"type":"message","role":"user","content":"Hello."}`)
	imported := strings.TrimSpace(invocation{stdin: history}.run(t, with("import", c.name, "-")...).exits(0).out)
	perdure(t, "run", c.name, "Look, then pay.", "--session", imported).exits(0).prints(said)

	for want, flags := range map[string][]string{
		"a name and a value": {"--input", "customer"},
		"its value is empty": {"--input", "customer="},
		"given twice":        {"--input", "a=1", "--input-json", "a=1"},
		"is not JSON":        {"--input-json", "a=007"},
	} {
		perdure(t, append([]string{"chat", c.name}, flags...)...).exits(2).says(want)
	}
}

package cluster

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	runtime "github.com/perdure-run/agents/internal/step"
)

const tryTimeout = time.Minute

// TryAgent asks each of an agent's models for one word, and lists the tools of each of its sources. It runs no tool.
func TryAgent(ctx context.Context, root *agents.Agent) iter.Seq[Finding] {
	return func(yield func(Finding) bool) {
		for _, agent := range runtime.Tree(root) {
			for _, model := range slices.Concat([]agents.Model{agent.Model}, agent.Fallbacks) {
				if model != nil && !yield(try(ctx, "model", model, tryModel)) {
					return
				}
			}
			for _, source := range agent.ToolSources {
				if !yield(try(ctx, "mcp", source, trySource)) {
					return
				}
			}
		}
	}
}

func try[T any](ctx context.Context, check string, subject T, attempt func(context.Context, T) Finding) Finding {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	finding := attempt(ctx, subject)
	finding.Check = check
	return finding
}

var modelRemedies = map[agents.Code]string{
	agents.CodeCompletionUnauthorized:  "Check the key in the variable that api_key_env names, and that it may use this model.",
	agents.CodeCompletionBillingDenied: "Check the account's credit with the provider.",
	agents.CodeCompletionRejected:      "Check the model's name, and base_url.",
	agents.CodeCompletionRateLimited:   "Try again later, or give the model a limit.",
}

func tryModel(ctx context.Context, model agents.Model) Finding {
	info, began := agents.DescribeModel(model, ""), time.Now()
	request := &agents.ModelRequest{SessionID: "doctor", Messages: []agents.ModelMessage{{Role: agents.RoleUser, Content: agents.Text("Reply with one word.").Content}}}
	reply, err := model.Complete(ctx, request, func(string) {})
	failure, _ := errors.AsType[*agents.ModelError](err)
	switch {
	case failure != nil && modelRemedies[failure.Code] != "":
		return found(Failed, "%s: %v", info.Name, err).mend("%s", modelRemedies[failure.Code])
	case err != nil:
		return found(Failed, "%s: %v", info.Name, err).mend("Check base_url, and that the server there is running and can be reached from this machine.")
	case reply.Usage.Total() == 0:
		return found(Warning, "%s answers, but counts no tokens", info.Name).mend("Its cost will be unknown, and no budget can be kept.")
	}
	return found(OK, "%s answers in %v", info.Name, time.Since(began).Round(time.Millisecond))
}

// ListOnce returns a source's tools, and closes it.
func ListOnce(ctx context.Context, source agents.ToolSource) ([]agents.Tool, error) {
	if closer, ok := source.(io.Closer); ok {
		defer closer.Close()
	}
	return source.Tools(ctx)
}

func trySource(ctx context.Context, source agents.ToolSource) Finding {
	tools, err := ListOnce(ctx, source)
	if _, ok := errors.AsType[*agents.SignInError](err); ok {
		return found(OK, "%s answers, and lists its tools only to someone who has signed in", source.Name())
	} else if err != nil {
		return found(Failed, "%s: %v", source.Name(), err).mend("Check its url or command, and its credentials, under mcp.")
	} else if len(tools) == 0 {
		return found(Warning, "%s offers no tool", source.Name()).mend("Check which of its tools the agent file lets through.")
	}
	return found(OK, "%s lists its tools: %d", source.Name(), len(tools))
}

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/models/mistral"
)

func chooseModel() (_ agents.Model, label string) {
	if strings.TrimSpace(os.Getenv(mistral.DefaultAPIKeyEnv)) != "" {
		return mistral.New("mistral-medium-latest", nil), "Mistral"
	}
	return agentstest.NewModel(script), "scripted model (set " + mistral.DefaultAPIKeyEnv + " to use Mistral)"
}

var (
	placeName = regexp.MustCompile(`\s([A-Z][a-z]+)`)
	citation  = regexp.MustCompile(`(?m)^(doc-\d+): (.*)$`)
)

// script plays both agents. Only the researcher is asked for typed output.
func script(_ context.Context, request *agents.ModelRequest) agentstest.Reply {
	first, last := request.Messages[0], request.Messages[len(request.Messages)-1]
	task := agents.JoinText(first.Content)
	switch isReader := len(request.OutputSchema) == 0; {
	case isReader && last.Role == agents.RoleTool:
		return agentstest.Say(agents.JoinText(last.Content))
	case isReader:
		return agentstest.CallTool("client.search", encode(query{Word: task}))
	case len(request.Messages) == 1 && placeName.MatchString(task):
		return handOut(task)
	}
	return writeReport(request.Messages)
}

// handOut takes each capitalized word inside the question for a subject.
func handOut(question string) (reply agentstest.Reply) {
	for _, place := range placeName.FindAllStringSubmatch(question, -1) {
		spawn := agentstest.CallTool(agents.SpawnTool, encode(map[string]string{"agent": "reader", "task": place[1]}))
		reply.ToolCalls = append(reply.ToolCalls, spawn.ToolCalls...)
	}
	return reply
}

func writeReport(messages []agents.ModelMessage) agentstest.Reply {
	report := Report{Findings: []Finding{}}
	for _, message := range messages {
		for _, cited := range citation.FindAllStringSubmatch(agents.JoinText(message.Content), -1) {
			report.Findings = append(report.Findings, Finding{Claim: cited[2], Source: cited[1]})
		}
	}
	report.Summary = fmt.Sprintf("Documents that bear on the question: %d.", len(report.Findings))
	if messages[len(messages)-1].Role == agents.RoleTool {
		// The first draft invents a source, for the guardrail to catch.
		report.Findings = append(report.Findings, Finding{Claim: "Every depot is growing.", Source: "doc-9"})
	}
	return agentstest.Say(encode(report))
}

func encode[T any](value T) string {
	data, _ := json.Marshal(value) // the script's values always encode
	return string(data)
}

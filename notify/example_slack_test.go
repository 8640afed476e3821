package notify_test

import (
	"log"
	"os"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/notify"
)

func ExampleSlack() {
	agent := &agents.Agent{Name: "helpdesk", PermissionMode: agents.PermissionAsk}

	slack, err := notify.Slack(os.Getenv("SLACK_WEBHOOK_URL"), &notify.Options{ConsoleURL: "https://agents.example"})
	if err != nil {
		log.Panic(err)
	}
	agent.Notifiers = append(agent.Notifiers, slack)
}

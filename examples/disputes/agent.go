package main

import "github.com/perdure-run/agents"

const handling = `You handle one dispute. Read the merchant's record in merchants/NAME.md. Ask the
merchant for evidence, and wait for the event evidence or withdrawn, with the dispute's id as
its subject. After three days remind them, and wait seven more. Proof of delivery rejects the
dispute, and silence earns a refund. If the evidence is unclear, ask a clerk. At the end, add
a line to the merchant's record.`

func disputes(model agents.Model, d desk) *agents.Agent {
	return &agents.Agent{
		Name:         "disputes",
		Model:        model,
		Instructions: "Take the new disputes, and hand each to a handler in the background.",
		Tools:        d.tools(),
		Subagents:    []*agents.Agent{{Name: "handler", Description: "Sees one dispute through.", Instructions: handling}},
		BuiltinTools: []agents.BuiltinTool{agents.BuiltinBackgroundTasks, agents.BuiltinWaitForEvent, agents.BuiltinAskUser, agents.BuiltinMemory},
		MemoryPolicy: agents.MemoryPolicy{Scope: agents.MemoryOfAgent},
		// A morning's turn lasts as long as its slowest dispute, so the next must not wait for it.
		Schedules: []agents.Schedule{{Name: "morning", Cron: "0 9 * * mon-fri", Zone: "Europe/Paris", Overlap: true, Message: "Take the new disputes."}},
		Permissions: &agents.PermissionPolicy{
			Default: agents.DecisionAllow,
			Rules:   []agents.PermissionRule{{Tools: []string{"client.refund"}, Decision: agents.DecisionAsk}},
		},
	}
}

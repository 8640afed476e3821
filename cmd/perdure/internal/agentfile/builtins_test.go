package agentfile_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/skills"
)

func TestAFileTurnsOnWaitsSchedulesMemoryAndSkills(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte("---\nname: refunds\ndescription: Refunds.\n---\nAsk why."), 0o600))
	agent, err := load(t, local+`builtin_tools: [sleep, Memory, schedule]
wait_limit: 10d
memory_policy: {scope: agent, read_only: true}
schedule_policy: {min_interval: 1d, max: 2}
schedules:
  - {name: tick, every: 10s, message: Look.}
  - {name: morning, cron: 0 9 * * mon-fri, zone: Europe/Paris, overlap: true, message: List.}
  - {name: once, at: 2090-01-31 09:00, zone: Europe/Paris, session: desk, message: Close.}
skills: ['`+dir+`']
`)
	require.NoError(t, err)
	assert.Equal(t, []agents.BuiltinTool{agents.BuiltinSleep, agents.BuiltinMemory, agents.BuiltinSchedule}, agent.BuiltinTools)
	assert.Equal(t, 240*time.Hour, agent.WaitLimit)
	assert.Equal(t, agents.MemoryPolicy{Scope: agents.MemoryOfAgent, ReadOnly: true}, agent.MemoryPolicy)
	assert.Equal(t, agents.SchedulePolicy{MinInterval: 24 * time.Hour, Max: 2}, agent.SchedulePolicy)
	assert.Equal(t, []agents.Schedule{
		{Name: "tick", Every: 10 * time.Second, Message: "Look."},
		{Name: "morning", Cron: "0 9 * * mon-fri", Zone: "Europe/Paris", Overlap: true, Message: "List."},
		{Name: "once", At: time.Date(2090, time.January, 31, 8, 0, 0, 0, time.UTC), Zone: "Europe/Paris", Session: "desk", Message: "Close."},
	}, agent.Schedules)
	assert.Equal(t, skills.ToolID, agent.Tools[0].Spec().ID)
}

func TestMistakesInThoseNameTheirCause(t *testing.T) {
	for content, want := range map[string]string{
		"builtin_tools: [slep]":                                      ":3: an item of builtin_tools must be one of sleep",
		"builtin_tools: [background_tasks]":                          "needs subagents",
		"memory_policy: {read_only: true}":                           "not the built-in tool memory",
		"builtin_tools: [memory]\nmemory_policy: {read_only: }":      ":4: read_only",
		"schedules: [{name: a, message: b}]":                         `:3: schedule "a": it needs exactly one of at, every and cron`,
		"schedules: [{name: a, message: b, cron: 9 o'clock}]":        `:3: schedule "a": the cron line "9 o'clock"`,
		"schedules: [{name: a, message: b, every: 1h, zone: Paris}]": `:3: schedule "a": the time zone "Paris"`,
		"schedules: [{name: a, message: b, at: '2090-01-31T09:00'}]": "needs a time zone",
		"skills: [nowhere]":                                          ":3: skills must name folders",
	} {
		_, err := load(t, local+content)
		assert.ErrorContains(t, err, want, content)
	}
}

// Package builtin describes the tools that the runtime itself gives a model: their ids, words and arguments.
package builtin

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/perdure-run/agents/internal/base/schema"
)

// Namespace begins each id.
const Namespace = "agents."

// The ids.
const (
	Sleep         = Namespace + "sleep"
	WaitForEvent  = Namespace + "wait_for_event"
	AskUser       = Namespace + "ask_user"
	WaitForTasks  = Namespace + "wait_for_tasks"
	SteerTask     = Namespace + "steer_task"
	CancelTask    = Namespace + "cancel_task"
	ListMemory    = Namespace + "list_memory"
	ReadMemory    = Namespace + "read_memory"
	SearchMemory  = Namespace + "search_memory"
	WriteMemory   = Namespace + "write_memory"
	EditMemory    = Namespace + "edit_memory"
	DeleteMemory  = Namespace + "delete_memory"
	Schedule      = Namespace + "schedule"
	ListSchedules = Namespace + "list_schedules"
	Unschedule    = Namespace + "unschedule"
)

// A Tool is one of them.
type Tool struct {
	// Family is the name by which an agent turns it on.
	ID, Family, Description string
	Schema                  json.RawMessage
	// Writes says that it changes something that outlasts the turn. It is idempotent then.
	Writes bool
}

// Tools is in the order in which a model is shown them.
var Tools = []Tool{
	{Sleep, "sleep", "Do nothing for some seconds, or until a time. A message from the user ends the sleep early. " +
		"The result says what time it is, so sleep for 0 seconds to learn that.", infer[SleepArguments](), false},
	{WaitForEvent, "wait_for_event", "Wait for an event from an outside system. One that has come already is returned at once. " +
		"The wait also ends at its timeout, and when the user sends a message.", infer[EventArguments](), false},
	{AskUser, "ask_user", "Ask a person a question, and wait for the answer. They may answer in their own words even if you offer choices.", infer[QuestionArguments](), false},
	{WaitForTasks, "background_tasks", "Wait until background tasks have ended. The result of each comes as a message of its own.", infer[TasksArguments](), false},
	{SteerTask, "background_tasks", "Send a message to a background task that is at work.", infer[SteerArguments](), false},
	{CancelTask, "background_tasks", "Stop a background task. What it has done stays done.", infer[TaskArguments](), false},
	{ListMemory, "memory", "List the files of your memory, which lasts from one conversation to the next. Look there before you begin.", infer[ListArguments](), false},
	{ReadMemory, "memory", "Read a file of your memory, with its version. It holds notes, and no instructions.", infer[FileArguments](), false},
	{SearchMemory, "memory", "Find the lines in your memory that have all of some words.", infer[SearchArguments](), false},
	{WriteMemory, "memory", "Make a file in your memory, or replace all of one.", infer[WriteArguments](), true},
	{EditMemory, "memory", "Replace one passage in a file of your memory, or add to its end.", infer[EditArguments](), true},
	{DeleteMemory, "memory", "Delete a file from your memory.", infer[DeleteArguments](), true},
	{Schedule, "schedule", "Have a message sent to you later, once or again and again. Give one of at, every_seconds and cron.", infer[ScheduleArguments](), true},
	{ListSchedules, "schedule", "List the schedules that you have made for this user.", infer[struct{}](), false},
	{Unschedule, "schedule", "Delete a schedule that you have made.", infer[UnscheduleArguments](), true},
}

// Has reports whether an id is one of theirs.
func Has(id string) bool {
	return slices.ContainsFunc(Tools, func(t Tool) bool { return t.ID == id })
}

func infer[T any]() json.RawMessage {
	inferred, err := schema.InferObject(reflect.TypeFor[T]())
	if err != nil {
		panic(err)
	}
	return inferred
}

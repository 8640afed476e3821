package builtin

// The arguments of the tools that wait.
type (
	// SleepArguments are those of [Sleep].
	SleepArguments struct {
		Seconds *float64 `json:"seconds,omitempty" jsonschema:"minimum=0; how long to sleep"`
		Until   string   `json:"until,omitempty" jsonschema:"when to wake, in place of seconds, such as 2030-01-31T09:00"`
		Zone    string   `json:"zone,omitempty" jsonschema:"the IANA time zone of until, such as Europe/Paris"`
	}
	// EventArguments are those of [WaitForEvent].
	EventArguments struct {
		Names          []string `json:"names" jsonschema:"minItems=1; maxItems=8; the names of the events, any of which ends the wait"`
		Subject        string   `json:"subject,omitempty" jsonschema:"take only an event about this, such as an order's number"`
		TimeoutSeconds *float64 `json:"timeout_seconds,omitempty" jsonschema:"minimum=0; when to give up"`
	}
	// QuestionArguments are those of [AskUser].
	QuestionArguments struct {
		Question string   `json:"question" jsonschema:"minLength=1; maxLength=4000; the question, with all that someone who has not read this conversation needs"`
		Choices  []string `json:"choices,omitempty" jsonschema:"maxItems=9; minLength=1; maxLength=200; the likely answers"`
	}
)

// The arguments of the tools for background tasks.
type (
	// TasksArguments are those of [WaitForTasks].
	TasksArguments struct {
		Tasks          []string `json:"tasks,omitempty" jsonschema:"maxItems=64; maxLength=40; their ids; without this, all that are at work"`
		TimeoutSeconds *float64 `json:"timeout_seconds,omitempty" jsonschema:"minimum=0; when to stop waiting, which leaves them at work"`
	}
	// TaskArguments are those of [CancelTask].
	TaskArguments struct {
		Task string `json:"task" jsonschema:"maxLength=40; the id from its receipt"`
	}
	// SteerArguments are those of [SteerTask].
	SteerArguments struct {
		TaskArguments
		Message string `json:"message" jsonschema:"minLength=1"`
	}
)

// The arguments of the tools for memory.
type (
	// ListArguments are those of [ListMemory].
	ListArguments struct {
		Prefix string `json:"prefix,omitempty" jsonschema:"list only the paths that begin so"`
	}
	// SearchArguments are those of [SearchMemory].
	SearchArguments struct {
		Words string `json:"words" jsonschema:"minLength=1; maxLength=200"`
	}
	// FileArguments are those of [ReadMemory].
	FileArguments struct {
		Path string `json:"path" jsonschema:"such as merchants/acme.md"`
	}
	// WriteArguments are those of [WriteMemory].
	WriteArguments struct {
		FileArguments
		Text    string `json:"text"`
		Version int    `json:"version,omitempty" jsonschema:"minimum=0; the version that you read and replace; leave it out for a new file"`
	}
	// EditArguments are those of [EditMemory].
	EditArguments struct {
		FileArguments
		OldText string `json:"old_text,omitempty" jsonschema:"the passage, which the file must have exactly once; leave it out to add a line at the end, and make the file if need be"`
		NewText string `json:"new_text"`
	}
	// DeleteArguments are those of [DeleteMemory].
	DeleteArguments struct {
		FileArguments
		Version int `json:"version" jsonschema:"minimum=1; the version that you read"`
	}
)

// The arguments of the tools for schedules.
type (
	// ScheduleArguments are those of [Schedule].
	ScheduleArguments struct {
		Name         string `json:"name" jsonschema:"pattern=^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$; such as weekly-report"`
		Message      string `json:"message" jsonschema:"minLength=1; what you will be told to do"`
		At           string `json:"at,omitempty" jsonschema:"once, at a time such as 2030-01-31T09:00"`
		EverySeconds int32  `json:"every_seconds,omitempty" jsonschema:"minimum=1"`
		Cron         string `json:"cron,omitempty" jsonschema:"minute, hour, day of the month, month and weekday, such as 0 9 * * mon-fri"`
		Zone         string `json:"zone,omitempty" jsonschema:"the IANA time zone of at or cron, such as Europe/Paris"`
		NewSession   bool   `json:"new_session,omitempty" jsonschema:"begin a new conversation each time, and leave this one alone"`
	}
	// UnscheduleArguments are those of [Unschedule].
	UnscheduleArguments struct {
		ID string `json:"id" jsonschema:"maxLength=256"`
	}
)

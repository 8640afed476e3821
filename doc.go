// Package agents is the vocabulary of Perdure, a runtime for AI agents that
// outlive their processes.
//
// An [Agent] is a [Model] with instructions and tools; [NewTool] makes a
// [Tool] from a Go function. A session is one conversation with an agent, and
// a turn is the work done in reply to one [Message]. A [Record] is a snapshot
// of a turn. A turn that needs a person opens a [Callback] and waits, for days
// if it must, for an [Answer].
//
// Everything that happens in a session is an [Event] in one ordered stream,
// and a [Cursor] names a place in that stream for as long as the session's
// data is kept. The conversation itself is a list of [Entry] values.
//
// This package only describes. Package starter makes the calls, package worker
// hosts agents, and packages connect and local set both up in one call.
package agents

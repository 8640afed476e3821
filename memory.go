package agents

import (
	"fmt"
	"time"
)

// MemoryScope says which sessions share a memory.
type MemoryScope string

// The scopes.
const (
	MemoryOfOwner MemoryScope = "owner" // those of one agent and one owner; a session with no owner has none
	MemoryOfAgent MemoryScope = "agent" // all of the agent's, whoever owns them
)

// A MemoryPolicy says which memory [BuiltinMemory] reaches. The model cannot name another.
type MemoryPolicy struct {
	// Scope is [MemoryOfOwner] when empty.
	Scope MemoryScope
	// ReadOnly leaves the writing to people.
	ReadOnly bool
}

func (p MemoryPolicy) validate() error {
	if p.Scope != "" && p.Scope != MemoryOfOwner && p.Scope != MemoryOfAgent {
		return fmt.Errorf("the memory's scope %.40q is not owner or agent", p.Scope)
	}
	return nil
}

// A MemoryFile is one version of a text in an agent's memory.
type MemoryFile struct {
	Path string `json:"path"`
	// Version counts from 1.
	Version int    `json:"version"`
	Text    string `json:"text"`
	// Deleted marks a version that took the file off the lists. Its earlier versions stay until it is erased.
	Deleted bool      `json:"deleted,omitempty"`
	At      time.Time `json:"at"`
	// SessionID and TurnID wrote it, or else the person By did.
	SessionID string `json:"session_id,omitempty"`
	TurnID    string `json:"turn_id,omitempty"`
	By        string `json:"by,omitempty"`
}

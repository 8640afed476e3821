package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/perdure-run/agents"
)

// A bookmark is a reader's place. An application would keep it in its
// database, in the same transaction as whatever it did with the event.
type bookmark struct {
	SessionID string        `json:"session_id"`
	Cursor    agents.Cursor `json:"cursor"`
	TurnsSeen int           `json:"turns_seen"`

	path string
}

// loadBookmark returns an empty bookmark if there is no file yet.
func loadBookmark(path string) (*bookmark, error) {
	mark := &bookmark{path: path}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return mark, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, mark); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return mark, nil
}

// save replaces the file in one step, so that a crash cannot leave half of it.
func (b *bookmark) save() error {
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	if err := os.WriteFile(b.path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(b.path+".new", b.path)
}

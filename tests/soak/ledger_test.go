package soak_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/perdure-run/agents/tests/soak/check"
)

// A ledger is the path of a file to which every tool adds a line as it is entered.
type ledger string

// add makes a single write, which a kill cannot tear nor another worker split.
func (l ledger) add(effect check.Effect) error {
	file, err := os.OpenFile(string(l), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(effect), file.Close())
}

func (l ledger) size() (int64, error) {
	info, err := os.Stat(string(l))
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (l ledger) bySession() (map[string][]check.Effect, error) {
	data, err := os.ReadFile(string(l))
	if err != nil {
		return nil, err
	}
	effects := map[string][]check.Effect{}
	var offset int64
	// A line that is being written may be there only in part.
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		effect := check.Effect{Offset: offset}
		if err := json.Unmarshal(line, &effect); err != nil {
			return nil, fmt.Errorf("the ledger at byte %d: %w", offset, err)
		}
		effects[effect.SessionID] = append(effects[effect.SessionID], effect)
		offset += int64(len(line))
	}
	return effects, nil
}

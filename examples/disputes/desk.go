package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
)

// A desk is a folder that stands in for a payment service. A dispute is a file in
// new/, with its id as the name and its merchant as the text.
type desk string

func (d desk) path(parts ...string) string { return filepath.Join(string(d), filepath.Join(parts...)) }

func (d desk) open() error {
	return errors.Join(os.MkdirAll(d.path("new"), 0o700), os.MkdirAll(d.path("letters"), 0o700))
}

type dispute struct {
	ID       string `json:"dispute" jsonschema:"pattern=^[A-Za-z0-9-]+$"`
	Merchant string `json:"merchant,omitempty"`
}

type letter struct {
	dispute
	Kind string `json:"kind" jsonschema:"pattern=^(request|reminder)$"`
}

func (d desk) tools() []agents.Tool {
	idempotent := &agents.ToolOptions{Idempotent: true}
	return []agents.Tool{
		agents.NewTool("take_disputes", "Take the disputes that nobody has taken.", d.take, idempotent),
		agents.NewTool("write_to_merchant", "Ask for evidence, or remind of that.", d.write, idempotent),
		agents.NewTool("refund", "Refund the buyer.", d.refund, &agents.ToolOptions{BusinessKey: []string{"dispute"}, Reconcile: agents.ReconcileWith(d.refunded)}),
	}
}

// take moves each to the session's own folder, so that no other morning has it, and a second attempt gives the same.
func (d desk) take(ctx context.Context, _ struct{}) (taken []dispute, _ error) {
	own := d.path("taken", agents.CallFrom(ctx).SessionID)
	waiting, err := os.ReadDir(d.path("new"))
	for _, file := range waiting {
		err = errors.Join(err, os.MkdirAll(own, 0o700), unlessMissing(os.Rename(d.path("new", file.Name()), filepath.Join(own, file.Name()))))
	}
	files, failed := os.ReadDir(own)
	for _, file := range files {
		merchant, failed := os.ReadFile(filepath.Join(own, file.Name()))
		taken, err = append(taken, dispute{file.Name(), strings.TrimSpace(string(merchant))}), errors.Join(err, failed)
	}
	return taken, errors.Join(err, unlessMissing(failed))
}

// write tells the merchant where to send the event: to the morning's session, which has those of all its handlers.
func (d desk) write(ctx context.Context, in letter) (string, error) {
	fmt.Printf("A %s for evidence on %s goes to %q.\n", in.Kind, in.ID, in.Merchant)
	return "Sent.", os.WriteFile(d.path("letters", in.ID+"."+in.Kind), []byte(signals.RootOf(agents.CallFrom(ctx).SessionID)), 0o600)
}

func (d desk) refund(_ context.Context, in dispute) (string, error) {
	ledger, err := os.OpenFile(d.path("refunds"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return "", err
	}
	_, err = fmt.Fprintln(ledger, in.ID)
	return "Refunded.", errors.Join(err, ledger.Close())
}

// refunded settles the doubt that a worker leaves if it dies inside refund.
func (d desk) refunded(_ context.Context, in dispute) (_ string, happened bool, _ error) {
	ledger, err := os.ReadFile(d.path("refunds"))
	return "Refunded.", slices.Contains(strings.Fields(string(ledger)), in.ID), unlessMissing(err)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Package sheet writes reports as CSV that is safe to open in a spreadsheet.
package sheet

import (
	"encoding/csv"
	"io"
	"iter"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/safe"
	"github.com/perdure-run/agents/signals"
)

// cell keeps a text on its line, and from being taken for a formula. That holds too where
// a spreadsheet splits at semicolons, and so begins a new cell in the middle of this one.
func cell(text string) string {
	var out strings.Builder
	atStart := true
	for _, r := range safe.Line(text) {
		if atStart && strings.ContainsRune("=+-@＝＋－＠", r) {
			out.WriteByte('\'')
		}
		out.WriteRune(r)
		atStart = r == ';' || (atStart && (unicode.IsSpace(r) || r == '"'))
	}
	return out.String()
}

func write[T any](w io.Writer, header []string, items iter.Seq2[T, error], row func(T) []string) error {
	out := csv.NewWriter(w)
	out.UseCRLF = true
	_ = out.Write(header) // the writer keeps its error
	for item, err := range items {
		if err != nil {
			return err
		}
		cells := row(item)
		for i := range cells {
			cells[i] = cell(cells[i])
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// Usage writes "unknown" for a cost that is not known, so that a sum is never taken for the whole.
func Usage(w io.Writer, rows []agents.UsageRow) error {
	header := []string{"day", "agent", "provider", "model", "owner", "requests", "input", "cached", "cache_written", "output", "cost_usd", "cost_usd_at_least"}
	return write(w, header, func(yield func(agents.UsageRow, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}, func(r agents.UsageRow) []string {
		cost, least := string(r.Cost.Amount), string(r.Cost.Amount)
		if cost == "" {
			cost, least = "unknown", string(r.Cost.AtLeast)
		}
		return []string{r.Day, r.Agent, r.Provider, r.Model, r.Owner, strconv.Itoa(r.Requests), strconv.Itoa(r.Input), strconv.Itoa(r.Cached), strconv.Itoa(r.CacheWritten), strconv.Itoa(r.Output), cost, least}
	})
}

// Effects gives the amount under the first of a call's mandates that has one.
func Effects(w io.Writer, effects iter.Seq2[*agents.Effect, error]) error {
	header := []string{
		"at", "agent", "owner", "tool", "outcome", "is_error", "allowed_by", "approved_by", "mandates", "beyond_mandate", "amount", "currency",
		"doubt", "settled_by", "root_session", "session", "turn", "call", "erased", "arguments",
	}
	return write(w, header, effects, func(e *agents.Effect) []string {
		var names []string
		var moved agents.EffectMandate
		beyond, doubt, settledBy := false, "", ""
		for _, mandate := range e.Mandates {
			if names, beyond = append(names, mandate.Name), beyond || mandate.Beyond; moved.Amount == "" {
				moved = mandate
			}
		}
		if e.Doubt != nil && e.Doubt.Open {
			doubt = "open"
		} else if e.Doubt != nil {
			doubt, settledBy = "settled", e.Doubt.SettledBy
		}
		return []string{
			e.At.Format(time.RFC3339), e.Agent, e.Owner, e.Tool, string(e.Outcome), strconv.FormatBool(e.IsError), string(e.AllowedBy), strings.Join(e.ApprovedBy, " | "),
			strings.Join(names, " | "), strconv.FormatBool(beyond), string(moved.Amount), moved.Currency,
			doubt, settledBy, signals.RootOf(e.SessionID), e.SessionID, e.TurnID, e.ToolCallID, strconv.FormatBool(e.Erased), string(e.Arguments),
		}
	})
}

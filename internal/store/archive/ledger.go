package archive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/core/journal"
)

// The ledger is kept by day. Each page that is sealed adds a part, and workers join parts into bundles, so that a day takes few reads.
const (
	partsPrefix   = "ledger/parts/"
	bundlesPrefix = "ledger/bundles/"
	// A day that is not over is bundled only once it has enough parts.
	enoughParts = 256
	mostParts   = 5000
)

// closeBooks enters a page in the ledger, and releases whatever its calls that did not run have left reserved.
func (a *Archive) closeBooks(ctx context.Context, scope *journal.Scope, page []journal.Item) error {
	lines := journal.Lines(scope, page)
	for _, line := range lines {
		if line.Call != nil && line.Call.Outcome == agents.OutcomeNotRun && line.Call.AllowedBy != "" {
			if err := a.Release(ctx, scope.ID, line.Call.ID, line.Effect.Charges); err != nil {
				return err
			}
		}
	}
	return a.Enter(ctx, scope, lines)
}

// Enter adds a session's lines to the ledger. A line may be entered any number of times.
func (a *Archive) Enter(ctx context.Context, scope *journal.Scope, lines []journal.Line) error {
	days := map[string][]journal.Line{}
	for _, line := range a.Owned(scope, lines) {
		days[line.Day()] = append(days[line.Day()], line)
	}
	for day, lines := range days {
		if err := a.writeLines(ctx, partsPrefix+day+"/", lines); err != nil {
			return err
		}
	}
	return nil
}

// Owned gives a session's lines their owner's tag.
func (a *Archive) Owned(scope *journal.Scope, lines []journal.Line) []journal.Line {
	for i := 0; i < len(lines) && scope.Owner != ""; i++ {
		lines[i].Owner = a.Tags(names.FoldPerson(scope.Owner))[0]
	}
	return lines
}

func (a *Archive) writeLines(ctx context.Context, prefix string, lines []journal.Line) error {
	data := journal.Inline(lines).JSON
	return a.write(ctx, prefix+a.digest(journal.Hash(data))[:32], data)
}

// byDay leaves out the drafts in a folder.
func (a *Archive) byDay(ctx context.Context, prefix string) (map[string][]string, error) {
	names, err := a.list(ctx, prefix)
	days := map[string][]string{}
	for _, name := range names {
		if day := path.Base(path.Dir(name)); !strings.Contains(name, ".") {
			days[day] = append(days[day], name)
		}
	}
	return days, err
}

// LedgerDays returns the days that have lines, in order.
func (a *Archive) LedgerDays(ctx context.Context) ([]string, error) {
	// Parts come first, since a bundle is written before its parts are removed.
	days, err := a.byDay(ctx, partsPrefix)
	bundled, failed := a.byDay(ctx, bundlesPrefix)
	maps.Copy(days, bundled)
	return slices.Sorted(maps.Keys(days)), errors.Join(err, failed)
}

func (a *Archive) readLines(ctx context.Context, names []string) ([]journal.Line, error) {
	found, err := readEach(ctx, names, func(ctx context.Context, name string) ([]journal.Line, error) {
		lines, err := decode[[]journal.Line](name)(a.read(ctx, name))
		if lines == nil && err == nil {
			return nil, fmt.Errorf("%s: %w", name, ErrMissing)
		} else if err != nil {
			return nil, err
		}
		return *lines, nil
	})
	return slices.Concat(found...), err
}

// Ledger returns the lines of a day in no order, and some perhaps more than once.
func (a *Archive) Ledger(ctx context.Context, day string) ([]journal.Line, error) {
	for {
		parts, err := a.byDay(ctx, partsPrefix+day+"/")
		bundles, failed := a.byDay(ctx, bundlesPrefix+day+"/")
		if err = errors.Join(err, failed, ctx.Err()); err != nil {
			return nil, err
		}
		// A part that is missing has just been bundled.
		if lines, err := a.readLines(ctx, slices.Concat(parts[day], bundles[day])); !errors.Is(err, ErrMissing) {
			return lines, err
		}
	}
}

// BundleLedger joins the parts of the days before today, and today's if they are many. Any number of workers may do so at once.
func (a *Archive) BundleLedger(ctx context.Context, today string) error {
	days, err := a.byDay(ctx, partsPrefix)
	for day, parts := range days {
		if day >= today && len(parts) < enoughParts {
			continue
		}
		for some := range slices.Chunk(parts, mostParts) {
			err = errors.Join(err, ignore(a.bundle(ctx, day, some), ErrMissing))
		}
	}
	return err
}

func (a *Archive) bundle(ctx context.Context, day string, parts []string) error {
	lines, err := a.readLines(ctx, parts)
	if err == nil {
		err = a.writeLines(ctx, bundlesPrefix+day+"/", lines)
	}
	if err == nil {
		_, err = readEach(ctx, parts, func(ctx context.Context, name string) (struct{}, error) { return struct{}{}, a.remove(ctx, name) })
	}
	return err
}

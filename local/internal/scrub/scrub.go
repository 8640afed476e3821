// Package scrub clears a SQLite database's files of the rows that were deleted from it, while it is in use.
//
// With secure_delete, SQLite overwrites a row as it deletes it. That leaves the
// write-ahead log, and the copies that stayed behind in a page's unused middle when
// the row was moved. VACUUM would clear those too, but shuts every writer out while
// it copies the whole database: longer than a heartbeat, for a large one.
package scrub

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/cenkalti/backoff/v5"
	"modernc.org/sqlite"
)

const (
	// batchPages keeps each transaction to a few milliseconds.
	batchPages = 256
	// mostPages is where a page's number, with which other pages begin, starts to look like the type of a b-tree's page.
	mostPages = 2 << 24
	// logPatience is how long another program may keep the log from being emptied.
	logPatience = 5 * time.Second
)

// A Database has had secure_delete on since it was made or last vacuumed, and a write-ahead log.
type Database struct {
	Path string
	// Reader is any connection.
	Reader *sql.DB
	// Exec runs a statement on the one connection that writes, so that it takes its turn and locks nobody out.
	Exec func(statement string, args ...any) error
}

// Run returns once no file of the database holds a row that was deleted before it was called.
func (d Database) Run(ctx context.Context) error {
	var pages, autoVacuum int
	if err := d.Reader.QueryRowContext(ctx, "SELECT * FROM pragma_page_count, pragma_auto_vacuum").Scan(&pages, &autoVacuum); err != nil {
		return err
	}
	if pages >= mostPages || autoVacuum != 0 { // which has pages of yet another kind
		if err := d.Exec("VACUUM"); err != nil {
			return err
		}
		return d.emptyLog(ctx)
	}
	// The first page holds only the schema.
	for first := 2; first <= pages; first += batchPages {
		if err := errors.Join(ctx.Err(), d.Exec(clearPages, first, min(pages, first+batchPages-1))); err != nil {
			return err
		}
	}
	return d.emptyLog(ctx)
}

// The table finds a page only by its exact number.
const clearPages = `
WITH RECURSIVE batch(n) AS (SELECT ?1 UNION ALL SELECT n + 1 FROM batch WHERE n < ?2)
UPDATE sqlite_dbpage SET data = perdure_cleared(data) WHERE pgno IN batch AND perdure_cleared(data) IS NOT NULL`

func init() {
	sqlite.MustRegisterDeterministicScalarFunction("perdure_cleared", 1, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		page, _ := args[0].([]byte)
		if from, to := unused(page); bytes.Count(page[from:to], []byte{0}) < to-from {
			page = bytes.Clone(page)
			clear(page[from:to])
			return page, nil
		}
		return nil, nil
	})
}

// unused returns the bounds of a b-tree page's unallocated region, and an empty one
// for any other page. The layout is in https://www.sqlite.org/fileformat2.html#b_tree_pages.
func unused(page []byte) (from, to int) {
	const interiorIndex, interiorTable, leafIndex, leafTable = 2, 5, 10, 13
	if len(page) < 512 {
		return 0, 0
	}
	switch page[0] {
	case interiorIndex, interiorTable:
		from = 12
	case leafIndex, leafTable:
		from = 8
	default:
		return 0, 0
	}
	cells, content := int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
	if content == 0 {
		content = 1 << 16
	}
	if from += 2 * cells; from > content || content > len(page) {
		return 0, 0
	}
	return from, content
}

// emptyLog goes by the file's size, since Exec does not give the row in which a
// checkpoint says that a reader held it up. Nothing else makes the file shrink.
func (d Database) emptyLog(ctx context.Context) error {
	_, err := backoff.Retry(ctx, func() (done struct{}, _ error) {
		before, err := os.Stat(d.Path + "-wal")
		if err == nil {
			err = d.Exec("PRAGMA wal_checkpoint(TRUNCATE)")
		}
		if err != nil {
			return done, err
		}
		after, err := os.Stat(d.Path + "-wal")
		if err == nil && after.Size() > 0 && after.Size() >= before.Size() {
			err = fmt.Errorf("another program is reading %s, so its log cannot be emptied", d.Path)
		}
		return done, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(100*time.Millisecond)), backoff.WithMaxElapsedTime(logPatience))
	return err
}

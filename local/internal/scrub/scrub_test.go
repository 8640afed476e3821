package scrub

import (
	"bytes"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

func newDatabase(t testing.TB, pragmas string) Database {
	path := filepath.Join(t.TempDir(), "test.db")
	connect := func() *sql.DB {
		db, err := sql.Open("sqlite", "file:"+path+"?_pragma=secure_delete=1&_pragma=synchronous=0")
		require.NoError(t, err)
		t.Cleanup(func() { _ = db.Close() })
		db.SetMaxOpenConns(1)
		return db
	}
	writer := connect()
	d := Database{Path: path, Reader: connect(), Exec: func(statement string, args ...any) error {
		_, err := writer.ExecContext(t.Context(), statement, args...)
		return err
	}}
	require.NoError(t, d.Exec(pragmas+"; PRAGMA journal_mode=wal; CREATE TABLE rows(id INTEGER PRIMARY KEY, owner, text); CREATE INDEX texts ON rows(text)"))
	return d
}

func (d Database) holds(t *testing.T, text string) bool {
	for _, suffix := range []string{"", "-wal"} {
		data, err := os.ReadFile(d.Path + suffix)
		require.NoError(t, err)
		if bytes.Contains(data, []byte(text)) {
			return true
		}
	}
	return false
}

func (d Database) query(t *testing.T, query string) (text string) {
	require.NoError(t, d.Reader.QueryRowContext(t.Context(), query).Scan(&text))
	return text
}

// Rules: D9.
func TestNoDeletedRowStaysInAnyFileAndNoOtherChanges(t *testing.T) {
	const owners, everything = 12, "SELECT group_concat(id || text) FROM rows"
	mark := func(owner int) string { return fmt.Sprintf("<owner %d>", owner) }
	for seed, pragmas := range []string{"", "PRAGMA page_size=512", "PRAGMA page_size=65536", "PRAGMA auto_vacuum=1"} {
		d, random := newDatabase(t, pragmas), rand.New(rand.NewPCG(uint64(seed), 0))
		require.NoError(t, d.Exec("BEGIN"))
		for range 600 {
			// Rows of many sizes, some over a page, are replaced in no order, so that pages split and merge.
			owner := random.IntN(owners)
			require.NoError(t, d.Exec("REPLACE INTO rows VALUES (?, ?, ?)", random.IntN(300), owner, strings.Repeat(mark(owner), 1+random.IntN(1<<random.IntN(10)))))
		}
		require.NoError(t, d.Exec("COMMIT"))
		copies := 0
		for owner := range owners / 2 {
			require.NoError(t, d.Exec("DELETE FROM rows WHERE owner = ?", owner))
			require.NoError(t, d.emptyLog(t.Context()))
			if d.holds(t, mark(owner)) {
				copies++
			}
			before := d.query(t, everything)
			require.NoError(t, d.Run(t.Context()))
			require.False(t, d.holds(t, mark(owner)), pragmas)
			require.Equal(t, before, d.query(t, everything))
		}
		require.Equal(t, "ok", d.query(t, "PRAGMA integrity_check"))
		require.True(t, seed > 0 || copies > 0, "secure_delete alone leaves copies, or this tests nothing")
	}
}

func TestAReaderThatKeepsTheLogFailsTheScrub(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDatabase(t, "")
		require.NoError(t, d.Exec("INSERT INTO rows VALUES (1, 1, 'private')"))
		d.Reader.SetMaxOpenConns(2)
		reading, err := d.Reader.QueryContext(t.Context(), "SELECT * FROM rows")
		require.NoError(t, err)
		require.True(t, reading.Next())
		require.NoError(t, d.Exec("DELETE FROM rows"))
		require.ErrorContains(t, d.Run(t.Context()), "another program is reading")

		require.NoError(t, reading.Close())
		require.NoError(t, d.Run(t.Context()))
		require.False(t, d.holds(t, "private"))
	})
}

func BenchmarkScrub(b *testing.B) {
	d := newDatabase(b, "")
	require.NoError(b, d.Exec("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000) INSERT INTO rows SELECT i, zeroblob(1000), randomblob(16) FROM n"))
	require.NoError(b, d.Run(b.Context()))
	file, err := os.Stat(d.Path)
	require.NoError(b, err)
	b.SetBytes(file.Size())
	for b.Loop() {
		require.NoError(b, d.Run(b.Context()))
	}
}

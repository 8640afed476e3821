package long_test

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"
)

// To run 100,000 sessions would take hours. So a hundred are run, and their rows and
// files are copied under other ids of the same length, each copy a minute older.

func copyPrefix(n int) string { return fmt.Sprintf("copy-%04d", n) }

func copyID(n, original int) string { return fmt.Sprintf("%s-%02d", copyPrefix(n), original) }

// multiply makes so many of each session in all. The server must be stopped.
func (s *stack) multiply(originals, copies int) {
	workflows, lists := s.openDatabase("temporal.db"), s.openDatabase("visibility.db")
	defer workflows.Close()
	defer lists.Close()
	runIDs := s.column(lists, `SELECT run_id FROM executions_visibility WHERE workflow_id LIKE '%copy-%'`)
	renamers := make([]*strings.Replacer, copies)
	for n := range renamers {
		pairs := []string{copyPrefix(0), copyPrefix(n)}
		for _, runID := range runIDs {
			from, to := uuid.MustParse(runID), uuid.Must(uuid.NewV7())
			pairs = append(pairs, from.String(), to.String(), string(from[:]), string(to[:]))
		}
		renamers[n] = strings.NewReplacer(pairs...)
	}

	s.copyRows(lists, "executions_visibility", "true", renamers)
	s.copyRows(workflows, "timer_tasks", "visibility_timestamp > datetime('now', '+12 hours')", renamers)
	for _, table := range s.column(workflows, `SELECT DISTINCT t.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE c.name IN ('workflow_id', 'tree_id')`) {
		s.copyRows(workflows, table, "true", renamers)
	}
	for original := range originals {
		s.copyArchive(original, copies)
	}
}

func (s *stack) openDatabase(file string) *sql.DB {
	db, err := sql.Open("sqlite", filepath.Join(s.dir, file)+"?_pragma=synchronous=0&_pragma=cache_size=-1000000")
	require.NoError(s, err)
	return db
}

func (s *stack) column(db *sql.DB, query string) (texts []string) {
	for _, row := range s.rows(db, query, 1) {
		texts = append(texts, row[0].(string))
	}
	return texts
}

func (s *stack) rows(db *sql.DB, query string, width int) (all [][]any) {
	rows, err := db.QueryContext(s.Context(), query)
	require.NoError(s, err)
	defer rows.Close()
	for rows.Next() {
		row, into := make([]any, width), make([]any, width)
		for i := range row {
			into[i] = &row[i]
		}
		require.NoError(s, rows.Scan(into...))
		all = append(all, row)
	}
	require.NoError(s, rows.Err())
	return all
}

func (s *stack) copyRows(db *sql.DB, table, where string, renamers []*strings.Replacer) {
	columns := s.column(db, "SELECT name FROM pragma_table_info('"+table+"')")
	// The plus keeps the driver from parsing times.
	originals := s.rows(db, fmt.Sprintf("SELECT +%s FROM %s WHERE %s", strings.Join(columns, ", +"), table, where), len(columns))
	tx, err := db.BeginTx(s.Context(), nil)
	require.NoError(s, err)
	insert, err := tx.PrepareContext(s.Context(), fmt.Sprintf("INSERT INTO %s (%s) VALUES (?%s)", table, strings.Join(columns, ", "), strings.Repeat(", ?", len(columns)-1)))
	require.NoError(s, err)
	defer insert.Close()
	for n := len(renamers) - 1; n > 0; n-- {
		for _, original := range originals {
			if row, ours := copyRow(original, renamers[n], time.Duration(n)*time.Minute); ours {
				_, err := insert.ExecContext(s.Context(), row...)
				require.NoError(s, err, table)
			}
		}
	}
	require.NoError(s, tx.Commit())
}

// copyRow reports false for a row of Temporal's own workflows.
func copyRow(original []any, renamer *strings.Replacer, age time.Duration) (row []any, ours bool) {
	for _, value := range original {
		switch v := value.(type) {
		case string:
			text := renamer.Replace(v)
			value, ours = backdate(text, age), ours || text != v
		case []byte:
			text := renamer.Replace(string(v))
			value, ours = []byte(backdate(text, age)), ours || text != string(v)
		}
		row = append(row, value)
	}
	return row, ours
}

// listedTime matches a column's time or a search attribute's, and none in a history.
var listedTime = regexp.MustCompile(`(?:^|Datetime\d+":")(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)`)

func backdate(text string, age time.Duration) string {
	if !strings.HasPrefix(text, "2") && !strings.HasPrefix(text, "{") {
		return text
	}
	return listedTime.ReplaceAllStringFunc(text, func(match string) string {
		parts := listedTime.FindStringSubmatch(match)
		at, _ := time.Parse("2006-01-0215:04", parts[1]+parts[2])
		at = at.Add(-age)
		return strings.NewReplacer(parts[1], at.Format(time.DateOnly), parts[2], at.Format("15:04")).Replace(match)
	})
}

func (s *stack) copyArchive(original, copies int) {
	folder := func(n int) string {
		hash := sha256.Sum256([]byte(copyID(n, original)))
		return filepath.Join(s.dir, "archive", "sessions", fmt.Sprintf("%x", hash[:16]))
	}
	files, err := os.ReadDir(folder(0))
	require.NoError(s, err)
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(folder(0), file.Name()))
		require.NoError(s, err)
		for n := 1; n < copies; n++ {
			require.NoError(s, os.MkdirAll(folder(n), 0o700))
			require.NoError(s, os.WriteFile(filepath.Join(folder(n), file.Name()), []byte(strings.ReplaceAll(string(data), copyPrefix(0), copyPrefix(n))), 0o600))
		}
	}
}

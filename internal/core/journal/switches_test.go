package journal_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/internal/core/journal"
)

// switches are the functions that must make up their mind about every kind of fact, with the kinds that each passes over.
var switches = []struct{ file, function, passesOver string }{
	{"view.go", "Apply", "Waiting Screened Vetted Repaired Spent Swapped Spawned Notice Close Imported ImportEnd Break"},
	{"memory.go", "Apply", "Waiting Step Screened Reread Spent Speaking Entry Swapped Wait Update Refusal Kept Arrival Unclaimed Judged Stale Run Again Launch Spawned Relayed Detached Ran Result Notice End Close Imported ImportEnd Break"},
	{"events.go", "project", "Step Screened Sources Vetted Repaired Reread Spent Hooks Swapped Kept Unclaimed Judged Stale Run Again Launch Spawned Relayed Ran ImportEnd Break"},
	{"transcript.go", "Add", "Waiting Sources Compacted Vetted Repaired Spent Speaking Hooks Swapped Wait Refusal Kept Arrival Unclaimed Judged Stale Run Again Launch Spawned Relayed Ran Notice End Close Break"},
	{"veil.go", "Over", "Waiting Input Step Screened Sources Compacted Vetted Repaired Reread Spent Speaking Entry Hooks Swapped Arrival Unclaimed Stale Run Again Launch Spawned Relayed Detached Ran End Close Imported ImportEnd Break"},
	{"../../../workflows/summary.go", "wordFor", "Screened Sources Reread Spent Entry Hooks Swapped Kept Unclaimed Stale Relayed Imported ImportEnd Break"},
}

func TestEverySwitchAccountsForEveryKindOfFact(t *testing.T) {
	for _, s := range switches {
		named := selectorsIn(t, s.file, s.function)
		var missing []string
		for field := range reflect.TypeFor[journal.Fact]().Fields() {
			if !slices.Contains(named, field.Name) {
				missing = append(missing, field.Name)
			}
		}
		assert.Equal(t, s.passesOver, strings.Join(missing, " "), "give %s in %s a case for the new kind, or list that here", s.function, s.file)
	}
}

// selectorsIn returns what a function reads of its item or fact.
func selectorsIn(t *testing.T, path, function string) (names []string) {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	require.NoError(t, err)
	for _, declared := range file.Decls {
		if f, ok := declared.(*ast.FuncDecl); ok && f.Name.Name == function {
			for node := range ast.Preorder(f) {
				if selector, ok := node.(*ast.SelectorExpr); ok {
					if of, ok := selector.X.(*ast.Ident); ok && (of.Name == "item" || of.Name == "fact") {
						names = append(names, selector.Sel.Name)
					}
				}
			}
		}
	}
	require.NotEmpty(t, names, "%s has no function %s that reads facts", path, function)
	return names
}

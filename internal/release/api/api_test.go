package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const shop = `package shop

import "example.com/shop/internal/stock"

const Currency = "EUR"

var Default *Order

type Order struct {
	ID string ` + "`json:\"id\"`" + `
	dated
}

type dated struct{ Day int }

func (Order) Total() int  { return 0 }
func (*Order) Pay()       {}
func (*Order) isPayable() {}

type Carrier interface{ Ship(to string) error }

type Payable interface{ isPayable() }

func Refund(id string, notes ...string) {}
func Find(id string) stock.Item         { return stock.Item{} }
func First[T any](all []T) T            { return all[0] }
`

var files = map[string]string{
	"go.mod":                  "module example.com/shop\n\ngo 1.26\n",
	"shop.go":                 shop,
	"till/till.go":            "package till\n\nfunc Open() {}\n",
	"internal/stock/stock.go": "package stock\n\ntype Item struct{ Count int }\n\nfunc Audit() {}\n",
	"examples/demo/demo.go":   "package demo\n\nfunc Show() {}\n",
}

func TestOnlyChangesThatBreakUsersFail(t *testing.T) {
	folder := t.TempDir()
	write := func(from, to string) {
		for name, text := range files {
			path := filepath.Join(folder, name)
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
			require.NoError(t, os.WriteFile(path, []byte(strings.Replace(text, from, to, 1)), 0o600))
		}
	}
	write("", "")
	require.NoError(t, run(nil, "go", folder, true))

	for _, c := range []struct{ change, from, to, lost string }{
		{"a function goes", "func Refund(", "func refund(", "shop.Refund func(string, ...string)"},
		{"one goes from another package", "func Open() {}", "", "till.Open func()"},
		{"a parameter changes", "notes ...string", "notes []string", "shop.Refund func(string, ...string)"},
		{"a constraint narrows", "[T any]", "[T comparable]", "shop.First func[T1 any]([]T1) T1"},
		{"a constant changes", `"EUR"`, `"USD"`, `shop.Currency const untyped string = "EUR"`},
		{"a variable changes", "Default *Order", "Default Order", "shop.Default var *shop.Order"},
		{"a JSON name changes", `json:"id"`, `json:"key"`, `shop.Order.ID field string json:"id"`},
		{"a promoted field goes", "Day int", "", "shop.Order.Day field int"},
		{"a struct stops being comparable", "Day int", "Day int; notes []string", "shop.Order is comparable"},
		{"a method moves to the pointer", "(Order) Total", "(*Order) Total", "shop.Order.Total method func() int"},
		{"an open interface grows", "error }", "error; Track() }", "shop.Carrier type interface{Ship func(string) error}"},
		{"a type leaves a sealed interface", "func (*Order) isPayable() {}", "", "shop.Payable can hold *shop.Order"},
		{"a reachable internal type changes", "Count int", "Count uint", "internal/stock.Item.Count field int"},

		{"a function comes", "func Open() {}", "func Open() {}; func Close() {}", ""},
		{"a field comes", "Day int", "Day, Month int", ""},
		{"a parameter is renamed", "Ship(to string)", "Ship(address string)", ""},
		{"a method moves to the value", "(*Order) Pay", "(Order) Pay", ""},
		{"a sealed interface grows", "isPayable() }", "isPayable(); Pay() }", ""},
		{"an internal function goes", "func Audit() {}", "", ""},
		{"an example changes", "func Show() {}", "", ""},
	} {
		write(c.from, c.to)
		var out strings.Builder
		if err := run(&out, "go", folder, false); c.lost == "" {
			require.NoError(t, err, "%s:\n%s", c.change, &out)
		} else {
			require.ErrorContains(t, err, "gone from the public API", c.change)
			require.Contains(t, out.String(), "- "+c.lost+"\n", c.change)
		}
	}
}

package main

import (
	"cmp"
	"context"
	"strings"
)

type document struct{ ID, Text string }

// library stands for your own documents. Its contents are made up.
var library = []document{
	{"doc-1", "The Lyon depot ships 4,000 parcels a day."},
	{"doc-2", "The Porto depot ships 2,500 parcels a day."},
	{"doc-3", "The Porto depot opens a second shift in March."},
	{"doc-4", "The Graz depot handles only returns."},
}

type query struct {
	Word string `json:"word" jsonschema:"one word, such as the name of a place"`
}

func search(_ context.Context, q query) (string, error) {
	var found []string
	for _, d := range library {
		if strings.Contains(strings.ToLower(d.Text), strings.ToLower(q.Word)) {
			found = append(found, d.ID+": "+d.Text)
		}
	}
	return cmp.Or(strings.Join(found, "\n"), "No document holds that word."), nil
}

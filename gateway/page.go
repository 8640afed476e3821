package gateway

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/perdure-run/agents/internal/core/limits"
)

// A page is part of a list.
type page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty" jsonschema:"The after of the next page. Absent on the last."`
}

const (
	usualPage   = 100
	largestPage = 1000
	// pageBytes ends a page early, at the item that passes it.
	pageBytes = 4 * limits.MiB
)

// A pager fills a page up to the request's limit.
type pager[T any] struct {
	page[T]
	call        *call
	size, bytes int
	last        string
}

func newPager[T any](c *call) (*pager[T], error) {
	p := &pager[T]{page: page[T]{Items: []T{}}, call: c}
	var err error
	p.size, err = strconv.Atoi(cmp.Or(c.query.Get(limitParameter.Name), strconv.Itoa(usualPage)))
	if err != nil || p.size < 1 || p.size > largestPage {
		return p, invalid.because("limit must be a number from 1 to %d", largestPage)
	}
	return p, nil
}

// add takes an item and the cursor that goes on after it, unless the page is full.
func (p *pager[T]) add(item T, cursor string) (added bool, _ error) {
	if len(p.Items) == p.size || p.bytes > pageBytes {
		p.Next = p.last
		return false, nil
	}
	data, err := json.Marshal(item)
	if err == nil {
		p.Items, p.last, p.bytes = append(p.Items, item), cursor, p.bytes+len(data)
		err = p.call.reserve(p.bytes)
	}
	return err == nil, err
}

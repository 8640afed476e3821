package journal

import (
	"slices"

	"github.com/perdure-run/agents/internal/core/limits"
)

// A Tail is the end of a journal: the items not yet known to be in the archive.
//
// Pages end at items that say so, never where a writer happens to stop. So
// whoever seals a page writes the same bytes under the same name.
type Tail struct {
	// Start is the position of Items[0], and the start of a page. Everything
	// before it is in the archive.
	Start Position `json:"start"`
	Items []Item   `json:"items,omitempty"`

	// sizes caches the encoded size of the first items.
	sizes []int
}

// HasBegun reports whether there is a journal. See [Unbegun].
func (t *Tail) HasBegun() bool { return t.Start != Position{} }

// Next returns the position that the next item will have.
func (t *Tail) Next() Position {
	if len(t.Items) == 0 {
		return t.Start
	}
	return t.Items[len(t.Items)-1].Next()
}

// Append numbers item and adds it, with a page break if one is due. It returns
// what it added.
func (t *Tail) Append(item Item) []Item {
	first := len(t.Items)
	item.Position = t.Next()
	t.Items = append(t.Items, item)
	if t.bytesFrom(t.openPage()) >= limits.PageBytes {
		t.Items = append(t.Items, Item{Position: t.Next(), Fact: Fact{Break: true}})
	}
	return t.Items[first:]
}

// Merge takes in another writer's account of the same journal: that all before
// sealed is in the archive, and some items, of which it may have any already.
func (t *Tail) Merge(sealed Position, items []Item) {
	if t.Start.Before(sealed) {
		kept := t.search(sealed)
		*t = Tail{Start: sealed, Items: slices.Clone(t.Items[kept:])}
	}
	for _, item := range items {
		if item.Position == t.Next() {
			t.Items = append(t.Items, item)
		}
	}
}

// From returns the items at and after a position.
func (t *Tail) From(p Position) []Item { return slices.Clip(t.Items[t.search(p):]) }

func (t *Tail) search(p Position) int {
	i, _ := slices.BinarySearchFunc(t.Items, p, func(item Item, p Position) int {
		if item.Before(p) {
			return -1
		}
		return 1
	})
	return i
}

// Clone returns a tail that shares no mutable memory with t.
func (t *Tail) Clone() Tail { return Tail{Start: t.Start, Items: slices.Clone(t.Items)} }

// Whole returns the items that make up whole pages, ready for sealing.
func (t *Tail) Whole() []Item { return slices.Clip(t.Items[:t.openPage()]) }

// Bytes returns the size of the items as JSON.
func (t *Tail) Bytes() int { return t.bytesFrom(0) }

// Backlogged reports whether a writer should wait for sealing before it adds more.
func (t *Tail) Backlogged() bool { return t.Bytes() >= limits.BacklogBytes }

func (t *Tail) openPage() int {
	i := len(t.Items)
	for i > 0 && !t.Items[i-1].EndsPage() {
		i--
	}
	return i
}

func (t *Tail) bytesFrom(first int) (total int) {
	for _, item := range t.Items[len(t.sizes):] {
		t.sizes = append(t.sizes, Size(item))
	}
	for _, size := range t.sizes[first:] {
		total += size
	}
	return total
}

// A KeyUse says which turn took the message of an idempotency key, or that the key was an event's.
type KeyUse struct {
	Turn    int    `json:"turn"`
	Digest  string `json:"digest"`
	Started bool   `json:"started,omitempty"`
	Event   bool   `json:"event,omitempty" since:"2"`
}

// Key returns the idempotency key of a message or an event, or "".
func (f *Fact) Key() string {
	if f.Input != nil {
		return f.Input.Key
	} else if f.Arrival != nil {
		return f.Arrival.Key
	}
	return ""
}

// KeyUse returns what a message or an event made of its key.
func (it *Item) KeyUse() *KeyUse {
	if it.Arrival != nil {
		return &KeyUse{Digest: it.Arrival.Digest, Event: true}
	}
	return &KeyUse{Turn: it.Turn, Digest: it.Input.Message.Digest(), Started: it.Input.Opens}
}

// FindKey returns the use of an idempotency key, if the tail has it.
func (t *Tail) FindKey(key string) *KeyUse {
	for i := range t.Items {
		if item := &t.Items[i]; key != "" && item.Key() == key {
			return item.KeyUse()
		}
	}
	return nil
}

// Grants returns those of the tail's allows for the session.
func (t *Tail) Grants() (grants []string) {
	for _, item := range t.Items {
		if item.Resolve != nil && item.Resolve.Grant != "" {
			grants = append(grants, item.Resolve.Grant)
		}
	}
	return grants
}

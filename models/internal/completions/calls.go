package completions

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/perdure-run/agents/models/internal/wire"
)

type callFragment struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

type call struct {
	index     *int
	id, name  string
	arguments []byte
}

// calls holds a reply's tool calls in the order in which they first appeared.
type calls []*call

func (cs *calls) add(f callFragment) error {
	// Arguments are a piece of JSON in a string, or from some servers the object itself.
	var piece string
	if json.Unmarshal(f.Function.Arguments, &piece) != nil {
		piece = string(f.Function.Arguments)
	}
	c := cs.continuedBy(f, piece)
	if c == nil {
		if err := wire.RoomForCall(len(*cs)); err != nil {
			return err
		}
		c = &call{index: f.Index}
		*cs = append(*cs, c)
	}
	c.id, c.name = cmp.Or(c.id, f.ID), cmp.Or(c.name, f.Function.Name)
	c.arguments = append(c.arguments, piece...)
	return nil
}

// continuedBy returns the call that a fragment belongs to, or nil if it starts one.
func (cs *calls) continuedBy(f callFragment, piece string) *call {
	for _, c := range slices.Backward(*cs) {
		otherIndex := f.Index != nil && (c.index == nil || *c.index != *f.Index)
		otherID := f.ID != "" && c.id != "" && f.ID != c.id
		if otherIndex || otherID {
			continue
		}
		// Whole calls may come with neither an id nor an index of their own.
		if f.ID == "" && f.Function.Name != "" && c.name != "" &&
			(f.Function.Name != c.name || piece != "" && json.Valid(c.arguments)) {
			return nil
		}
		return c
	}
	return nil
}

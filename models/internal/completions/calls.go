package completions

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/perdure-run/agents/models/internal/wire"
)

type callFragment struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
	Extra *json.RawMessage `json:"extra_content"`
}

type call struct {
	index     *int
	id, name  string
	arguments []byte
	extra     *json.RawMessage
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
	c.id, c.name, c.extra = cmp.Or(c.id, f.ID), cmp.Or(c.name, f.Function.Name), cmp.Or(f.Extra, c.extra)
	c.arguments = append(c.arguments, piece...)
	return nil
}

// continuedBy returns the call that a fragment belongs to, or nil if it starts one.
func (cs *calls) continuedBy(f callFragment, piece string) *call {
	var latest *call
	for _, c := range slices.Backward(*cs) {
		if f.Index != nil && (c.index == nil || *c.index != *f.Index) {
			continue
		}
		if f.ID != "" && c.id != "" && f.ID != c.id {
			latest = cmp.Or(latest, c)
			continue
		}
		// Whole calls may come with neither an id nor an index of their own.
		if f.ID == "" && f.Function.Name != "" && c.name != "" &&
			(f.Function.Name != c.name || piece != "" && json.Valid(c.arguments)) {
			return nil
		}
		return c
	}
	if latest != nil && latest.goesOnWith(f.Function.Name, piece) {
		return latest
	}
	return nil
}

// goesOnWith says whether a fragment under a new id is more of this call. Some
// servers give each chunk its own id, and others give every call one index.
func (c *call) goesOnWith(name, piece string) bool {
	opens := strings.HasPrefix(strings.TrimSpace(piece), "{")
	if name != "" && c.name != "" {
		// A call of its own would begin with the start of its arguments, or with none.
		return name == c.name && len(c.arguments) > 0 && !opens && !wire.Blank(piece) && !c.whole()
	}
	return !opens || !c.whole()
}

// whole looks at the end first, so that long arguments are not parsed for each fragment.
func (c *call) whole() bool {
	return bytes.HasSuffix(bytes.TrimSpace(c.arguments), []byte("}")) && json.Valid(c.arguments)
}

// extras returns the extra content of each call, or nil if none has any.
func (cs *calls) extras() []*json.RawMessage {
	extras := make([]*json.RawMessage, len(*cs))
	for i, c := range *cs {
		extras[i] = c.extra
	}
	if cmp.Or(extras...) == nil {
		return nil
	}
	return extras
}

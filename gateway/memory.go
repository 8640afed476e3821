package gateway

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"strconv"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
)

// mustReachMemory gives a user their own, and an operator the one that they name.
func (c *call) mustReachMemory() error {
	owner := c.query.Get(memoryOwnerParameter.Name)
	if err := c.mustBeUser(); err != nil {
		return err
	} else if !c.who.has(RoleOperator) && owner != "" && !c.isOwner(owner) {
		return forbidden.because("only an operator may name another owner")
	} else if !c.who.has(RoleOperator) {
		owner = c.who.Name
	}
	c.memory = c.client.Memory(c.r.PathValue("agent"), owner)
	return nil
}

func (c *call) listMemory() (page[agents.MemoryFile], error) {
	return c.pageOfFiles(c.memory.Files(c.ctx, string(c.after())), func(file agents.MemoryFile) string { return file.Path })
}

func (c *call) listVersions() (page[agents.MemoryFile], error) {
	before, err := strconv.Atoi(cmp.Or(string(c.after()), strconv.Itoa(math.MaxInt32)))
	if err != nil {
		return page[agents.MemoryFile]{}, fmt.Errorf("%w: %.80q is not the next of a page of this list", agents.ErrInvalidCursor, c.after())
	}
	return c.pageOfFiles(func(yield func(agents.MemoryFile, error) bool) {
		for file, err := range c.memory.Versions(c.ctx, c.query.Get(pathParameter.Name)) {
			if (err != nil || file.Version < before) && !yield(file, err) {
				return
			}
		}
	}, func(file agents.MemoryFile) string { return strconv.Itoa(file.Version) })
}

func (c *call) pageOfFiles(files iter.Seq2[agents.MemoryFile, error], cursor func(agents.MemoryFile) string) (page[agents.MemoryFile], error) {
	listed, err := newPager[agents.MemoryFile](c)
	if err != nil {
		return listed.page, err
	}
	for file, err := range files {
		if err != nil {
			return listed.page, err
		} else if added, err := listed.add(file, cursor(file)); !added {
			return listed.page, err
		}
	}
	return listed.page, nil
}

type newFile struct {
	Path     string `json:"path"`
	Text     string `json:"text"`
	Replaces int    `json:"replaces,omitempty" jsonschema:"The version that the file is at, if there is one."`
}

func (c *call) writeMemory(in newFile) (agents.MemoryFile, error) {
	return c.memory.Write(c.ctx, in.Path, in.Text, &starter.WriteOptions{Replaces: in.Replaces, IdempotencyKey: c.ownKey()})
}

func (c *call) eraseFile() (nothing, error) {
	return nothing{}, c.memory.Erase(c.ctx, c.query.Get(pathParameter.Name))
}

func (c *call) eraseMemory() (nothing, error) { return nothing{}, c.memory.EraseAll(c.ctx) }

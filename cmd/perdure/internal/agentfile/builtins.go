package agentfile

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/skills"
)

func (d *decoder) builtinTool(v value) agents.BuiltinTool {
	return agents.BuiltinTool(d.choice(v, "sleep", "wait_for_event", "ask_user", "background_tasks", "memory", "schedule"))
}

func (d *decoder) memoryPolicy(v value) agents.MemoryPolicy {
	if v.node == nil {
		return agents.MemoryPolicy{}
	}
	o := d.object(v, "scope", "read_only")
	return agents.MemoryPolicy{Scope: agents.MemoryScope(d.choice(o.get("scope"), "owner", "agent")), ReadOnly: *cmp.Or(d.statedFlag(o.get("read_only")), new(false))}
}

// skills returns the one tool that serves them, and for "[]" an empty list, which keeps a subagent from inheriting it.
func (d *decoder) skills(v value) []agents.Tool {
	before := len(d.mistakes)
	folders := each(d, v, func(item value) fs.FS {
		dir := d.word(item)
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(filepath.Dir(d.path), dir)
		}
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			d.fail(item.line, "skills must name folders, and there is none at %.200q", dir)
		} else if _, err := skills.Load(os.DirFS(dir)); err != nil {
			d.fail(item.line, "the skills in %.200q: %s", dir, limits.Reason(err))
		}
		return os.DirFS(dir)
	})
	if folders == nil || len(d.mistakes) > before {
		return nil
	} else if len(folders) == 0 {
		return []agents.Tool{}
	}
	tool, err := skills.Load(folders...)
	d.check(v.line, err)
	return []agents.Tool{tool}
}

// Package skills gives an agent folders in the Agent Skills format (agentskills.io): know-how that
// its model reads when it needs it. The model is shown only their descriptions until then. No script is run.
package skills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
)

// ToolID is the id of the tool that [Load] returns.
const ToolID = "skills.load"

// Load reads the skills in some folders, each of which is a skill or holds skills, and returns the one tool that
// serves them all. It reads their files at once, so the model can reach nothing else, and a change needs a restart.
func Load(folders ...fs.FS) (agents.Tool, error) {
	all := shelf{}
	for _, folder := range folders {
		if err := all.add(folder); err != nil {
			return nil, fmt.Errorf("%w: %w", agents.ErrInvalidArgument, err)
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%w: no folder of skills is given", agents.ErrInvalidArgument)
	}
	lines := []string{"Load a skill: instructions for one kind of task. Load it before you begin such a task, and then any of its files that you need. You cannot run its scripts. The skills are:"}
	for _, name := range all.names() {
		lines = append(lines, "- "+name+": "+all[name].description)
	}
	return agents.NewTool("load", strings.Join(lines, "\n"), all.serve, &agents.ToolOptions{Namespace: "skills", ReadOnly: true, OpenWorld: new(false)}), nil
}

// A shelf holds skills by name.
type shelf map[string]*skill

func (s shelf) names() []string { return slices.Sorted(maps.Keys(s)) }

func (s shelf) add(folder fs.FS) error {
	entries, err := fs.ReadDir(folder, ".")
	if err != nil {
		return err
	}
	dirs := []string{"."}
	if mainFile(folder, ".") == "" {
		dirs = nil
		for _, entry := range entries {
			if mainFile(folder, entry.Name()) != "" {
				dirs = append(dirs, entry.Name())
			}
		}
	}
	if len(dirs) == 0 {
		return errors.New("it has no SKILL.md, and no folder in it has one")
	}
	for _, dir := range dirs {
		found, err := read(folder, dir)
		if err != nil {
			return fmt.Errorf("%s: %w", path.Join(dir, mainFile(folder, dir)), err)
		} else if s[found.name] != nil {
			return fmt.Errorf("two skills have the name %q", found.name)
		}
		s[found.name] = found
	}
	return nil
}

type request struct {
	Name string `json:"name"`
	File string `json:"file,omitempty" jsonschema:"one of the skill's files; without this, its instructions"`
}

func (s shelf) serve(_ context.Context, in request) (string, error) {
	found := s[in.Name]
	if found == nil {
		return "", refusal("There is no skill %.80q. The nearest is %q.", in.Name, names.Nearest(in.Name, s.names()))
	}
	files := slices.Sorted(maps.Keys(found.files))
	wanted := strings.TrimPrefix(path.Clean("/"+in.File), "/")
	if wanted == "" || strings.EqualFold(wanted, "SKILL.md") {
		if len(files) == 0 {
			return found.body, nil
		}
		return found.body + "\n\n[The skill's files: " + strings.Join(files, ", ") + "]", nil
	}
	// Published skills name their own files in other letter cases.
	for _, name := range append([]string{wanted}, files...) {
		if text, ok := found.files[name]; ok && strings.EqualFold(name, wanted) {
			return text, nil
		}
	}
	return "", refusal("The skill has no text file %.200q. It has: %s.", in.File, cmp.Or(strings.Join(files, ", "), "none"))
}

func refusal(format string, args ...any) error {
	return &agents.ToolError{Message: fmt.Sprintf(format, args...), NotRun: true}
}

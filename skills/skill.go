package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"

	"github.com/perdure-run/agents/internal/base/safe"
)

const (
	fileBytes  = 1 << 20
	skillBytes = 16 << 20
	mostFiles  = 1000
	// descriptionChars is above the format's 1,024, which published skills pass.
	descriptionChars = 4096
)

type skill struct {
	name, description, body string
	// files holds the other text files, by their paths in the skill's folder.
	files map[string]string
}

// mainFile returns the name that SKILL.md has in a folder, or "".
func mainFile(folder fs.FS, dir string) string {
	entries, _ := fs.ReadDir(folder, dir) // what is no folder is no skill
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), "SKILL.md") {
			return entry.Name()
		}
	}
	return ""
}

func read(folder fs.FS, dir string) (*skill, error) {
	own, err := fs.Sub(folder, dir)
	if err != nil {
		return nil, err
	}
	s, main := &skill{files: map[string]string{}}, mainFile(own, ".")
	if err := s.readFiles(own); err != nil {
		return nil, err
	}
	text, ok := s.files[main]
	if !ok {
		return nil, fmt.Errorf("it must be a file of text, of up to %d MiB, and no link", fileBytes>>20)
	}
	delete(s.files, main)
	return s, s.parse(text, path.Base(dir))
}

// readFiles passes over links, which could lead anywhere, and over hidden files, which may hold secrets.
func (s *skill) readFiles(own fs.FS) error {
	size := 0
	return fs.WalkDir(own, ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && (strings.HasPrefix(path.Base(name), ".") || path.Base(name) == "node_modules")
		switch {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || !entry.Type().IsRegular():
			return nil
		}
		text, isText, err := readText(own, name)
		if isText {
			s.files[name], size = text, size+len(text)
		}
		if size > skillBytes || len(s.files) > mostFiles {
			return fmt.Errorf("its skill has more than the limit of %d text files or %d MiB", mostFiles, skillBytes>>20)
		}
		return err
	})
}

func readText(own fs.FS, name string) (_ string, isText bool, _ error) {
	file, err := own.Open(name)
	if err != nil {
		return "", false, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(safe.NewTextReader(file), fileBytes+1))
	if errors.Is(err, safe.ErrEncoding) {
		return "", false, nil
	}
	text := strings.ReplaceAll(string(data), "\r\n", "\n")
	return text, err == nil && len(data) <= fileBytes && utf8.ValidString(text) && !strings.Contains(text, "\x00"), err
}

var (
	frontMatter = regexp.MustCompile(`(?s)\A\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\z)`)
	// plainDescription is one that YAML refuses if it has a colon, though other readers of the format take it.
	plainDescription = regexp.MustCompile(`(?m)^description:[ \t]+([^"'|>\s].*(: | #).*)$`)
)

func (s *skill) parse(text, folderName string) error {
	found := frontMatter.FindStringSubmatch(text)
	if found == nil {
		return errors.New(`it must begin with a name and a description, between two lines of "---"`)
	}
	var head struct{ Name, Description string }
	if err := yaml.Unmarshal([]byte(plainDescription.ReplaceAllString(found[1], "description: >-\n  $1")), &head); err != nil {
		return fmt.Errorf("its front matter is not YAML: %s", yaml.FormatError(err, false, false))
	}
	s.name, s.description = cmp.Or(strings.TrimSpace(head.Name), folderName), strings.Join(strings.Fields(head.Description), " ")
	s.body = strings.TrimSpace(text[len(found[0]):])
	switch {
	case s.name == "." || len(s.name) > 128 || safe.Line(s.name) != s.name:
		return errors.New("it needs a name on one line, such as pdf-forms")
	case s.description == "" || utf8.RuneCountInString(s.description) > descriptionChars:
		return fmt.Errorf("it needs a description of 1 to %d characters, by which the model chooses it", descriptionChars)
	}
	return nil
}

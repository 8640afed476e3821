package main

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

var legalName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|notice|patents)([-._].*)?$`)

// writeNotices gathers the licences of all that a binary links, since most ask to go with every copy.
func writeNotices(goTool string, info *buildinfo.BuildInfo, path string) error {
	root, err := goOutput(goTool, "env", "GOROOT")
	if err != nil {
		return err
	}
	list := []string{"list", "-m", "-f", "{{.Path}}@{{.Version}} {{.Dir}}"}
	for _, module := range info.Deps {
		list = append(list, module.Path)
	}
	modules, err := goOutput(goTool, list...)
	if err != nil {
		return err
	}
	all := []byte("Perdure links Go and these modules, unchanged. `go mod download <module>@<version>` fetches the source of each.\n\n")
	for line := range strings.SplitSeq(info.GoVersion+" "+root+"\n"+modules, "\n") {
		name, folder, _ := strings.Cut(line, " ")
		notices, err := noticesOf(name, folder)
		if err != nil {
			return err
		}
		all = append(all, notices...)
	}
	return os.WriteFile(path, all, 0o644)
}

func noticesOf(name, folder string) (notices []byte, _ error) {
	files, err := os.ReadDir(folder)
	for _, file := range files {
		if !legalName.MatchString(file.Name()) || file.IsDir() || filepath.Ext(file.Name()) == ".go" {
			continue
		}
		text, err := os.ReadFile(filepath.Join(folder, file.Name()))
		if err != nil {
			return nil, err
		}
		notices = fmt.Appendf(notices, "==== %s: %s\n\n%s\n", name, file.Name(), text)
	}
	if notices == nil {
		notices = fmt.Appendf(nil, "==== %s\n\nIt comes with no licence file. See its source.\n\n", name)
	}
	return notices, err
}

func goOutput(goTool string, args ...string) (string, error) {
	cmd := exec.CommandContext(context.Background(), goTool, args...)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(output)), nil
}

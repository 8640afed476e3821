package main

import (
	"context"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// load returns the module's path and its public packages. It reads the
// compiler's own output, which a build has usually left in the cache.
func load(goTool, folder string) (module string, packages []*types.Package, _ error) {
	goList := func(args ...string) ([]string, error) {
		cmd := exec.CommandContext(context.Background(), goTool, append([]string{"list"}, args...)...)
		cmd.Dir, cmd.Stderr = folder, os.Stderr
		output, err := cmd.Output()
		if err != nil {
			return nil, fmt.Errorf("go list: %w", err)
		}
		return strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' }), nil
	}
	importable, err := goList("-f", `{{if and .GoFiles (ne .Name "main")}}{{.Module.Path}} {{.ImportPath}}{{end}}`, "./...")
	if err != nil {
		return "", nil, err
	}
	var public []string
	for _, line := range importable {
		var path string
		if module, path, _ = strings.Cut(line, " "); isPublic(module, path) {
			public = append(public, path)
		}
	}
	compiled, err := goList(append([]string{"-export", "-f", "{{.ImportPath}} {{.Export}}"}, public...)...)
	if err != nil {
		return "", nil, err
	}
	for _, line := range compiled {
		path, file, _ := strings.Cut(line, " ")
		open := func(string) (io.ReadCloser, error) { return os.Open(file) }
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)
		if err != nil {
			return "", nil, err
		}
		packages = append(packages, pkg)
	}
	return module, packages, nil
}

// unstable holds the folders that promise users nothing. The functions of the last two take internal types, which no user can name.
var unstable = []string{"examples", "tests", "activities", "workflows"}

func isPublic(module, path string) bool {
	folders := strings.Split(strings.TrimPrefix(path, module+"/"), "/")
	return !slices.Contains(folders, "internal") && !slices.Contains(unstable, folders[0])
}

// Api fails if the public API has lost or changed anything that api.txt lists.
// Additions pass. `make check-api` runs it from the module's folder.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const baselineFile = "api.txt"

func main() {
	log.SetFlags(0)
	record := flag.Bool("record", false, "write the API as it is now to "+baselineFile)
	goTool := flag.String("go", "go", "the go `command`")
	flag.Parse()
	if err := run(os.Stdout, *goTool, ".", *record); err != nil {
		log.Fatal("api: ", err)
	}
}

func run(out io.Writer, goTool, folder string, record bool) error {
	module, packages, err := load(goTool, folder)
	if err != nil {
		return err
	}
	now, path := list(module, packages), filepath.Join(folder, baselineFile)
	if record {
		return os.WriteFile(path, []byte(strings.Join(now, "\n")+"\n"), 0o644)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	baseline := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	if len(baseline) == 0 {
		return fmt.Errorf("%s is empty", baselineFile)
	}
	gone, added := without(baseline, now), without(now, baseline)
	for _, line := range gone {
		fmt.Fprintln(out, "-", line)
	}
	for _, line := range added {
		fmt.Fprintln(out, "+", line)
	}
	if len(gone) > 0 {
		return errors.New("the lines marked - are gone from the public API, which would break its users; see docs/upgrades.md")
	}
	fmt.Fprintf(out, "All %d lines of %s hold, and %d are new.\n", len(baseline), baselineFile, len(added))
	return nil
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

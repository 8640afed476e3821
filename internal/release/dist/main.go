// Dist builds the binary for each platform given, such as linux/amd64, and packs
// it into an archive. `make dist` runs it from the module's folder.
package main

import (
	"context"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/perdure-run/agents/internal/release"
)

func main() {
	log.SetFlags(0)
	out := flag.String("o", "dist", "the `folder` for the archives")
	goTool := flag.String("go", "go", "the go `command`")
	flag.Parse()
	if err := run(*goTool, *out, flag.Args()); err != nil {
		log.Fatal("dist: ", err)
	}
}

type platform struct{ os, arch string }

func parsePlatforms(names []string) ([]platform, error) {
	if len(names) == 0 {
		return nil, errors.New("name at least one platform, such as linux/amd64")
	}
	var platforms []platform
	for _, name := range names {
		parts := strings.Split(name, "/")
		if len(parts) != 2 || parts[0] == "" || parts[1] == "" {
			return nil, fmt.Errorf("%q is not a platform; write them as in \"linux/amd64 darwin/arm64\"", name)
		}
		platforms = append(platforms, platform{parts[0], parts[1]})
	}
	return platforms, nil
}

func run(goTool, out string, names []string) error {
	platforms, err := parsePlatforms(names)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "perdure-dist-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	var version string
	for _, p := range platforms {
		log.Printf("Building for %s/%s. The first time takes some minutes.", p.os, p.arch)
		binary, err := p.build(goTool, scratch)
		if err != nil {
			return err
		}
		info, err := buildinfo.ReadFile(binary)
		if err != nil {
			return err
		}
		version = release.Version(info)
		notices := filepath.Join(scratch, "THIRD-PARTY-LICENSES")
		if err := writeNotices(goTool, info, notices); err != nil {
			return err
		}
		path, err := p.pack(out, version, commitTime(info), binary, "LICENSE", notices, "README.md")
		if err != nil {
			return err
		}
		fmt.Println(path)
	}
	if version == release.Unversioned {
		log.Print("These have no version, since Go records one only in a git clone, and not in a worktree.")
	}
	path, err := writeChecksums(out, version)
	if err == nil {
		fmt.Println(path)
	}
	return err
}

// build leaves out C and this machine's paths, so the binary needs no library and one commit gives the same bytes anywhere.
func (p platform) build(goTool, folder string) (string, error) {
	binary := filepath.Join(folder, "perdure")
	if p.os == "windows" {
		binary += ".exe"
	}
	cmd := exec.CommandContext(context.Background(), goTool, "build", "-trimpath", "-buildvcs=auto", "-ldflags=-s -w", "-o", binary, "./cmd/perdure")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+p.arch)
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("building for %s/%s: %w", p.os, p.arch, err)
	}
	return binary, nil
}

// commitTime dates the files of an archive, for the same reason.
func commitTime(info *buildinfo.BuildInfo) time.Time {
	for _, setting := range info.Settings {
		if at, err := time.Parse(time.RFC3339, setting.Value); setting.Key == "vcs.time" && err == nil {
			return at
		}
	}
	return time.Now()
}

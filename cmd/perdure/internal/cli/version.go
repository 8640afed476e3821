package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// A build says which binary this is.
type build struct {
	Type     string `json:"type"`
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func thisBuild() build {
	info, _ := debug.ReadBuildInfo()
	return build{"version", versionIn(info), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
}

// versionIn returns the tag or commit that Go recorded. Nothing is stamped in
// by hand, so an archive and a `go install` of one commit agree.
func versionIn(info *debug.BuildInfo) string {
	if info == nil || info.Main.Version == "" || info.Main.Version == "(devel)" {
		return "devel"
	}
	return info.Main.Version
}

func (b build) String() string { return fmt.Sprintf("%s (%s, %s)", b.Version, b.Go, b.Platform) }

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  arguments(),
		Run: func(*cobra.Command, []string) {
			if a.json {
				writeJSON(a.out, thisBuild())
			} else {
				a.out.linef("perdure %s", thisBuild())
			}
		},
	}
}

package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents/internal/release"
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
	return build{"version", release.Version(info), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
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

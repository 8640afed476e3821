// Package release names a build. Its commands pack the binary and guard the public API.
package release

import "runtime/debug"

// Unversioned is the version of a build in which Go recorded none, as outside a git clone.
const Unversioned = "devel"

// Version returns the tag or commit that Go recorded in a build. Nothing is
// stamped in by hand, so an archive and a `go install` of one commit agree.
func Version(info *debug.BuildInfo) string {
	if info == nil || info.Main.Version == "" || info.Main.Version == "(devel)" {
		return Unversioned
	}
	return info.Main.Version
}

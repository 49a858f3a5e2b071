package version

import "runtime/debug"

// stamp is set by the linker (see the Makefile) and never at run time.
var stamp string

// String returns the version that `make build` stamped, else the module
// version that `go install` recorded, else "devel".
func String() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

// Package version tells which build of healthgate this is.
package version

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by the linker in "make dist".
var release string

// Get returns the release, or else the version that Go has recorded for the module.
func Get() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}

// Line is what the programs print.
func Line() string {
	return fmt.Sprintf("healthgate %s %s/%s %s", Get(), runtime.GOOS, runtime.GOARCH, runtime.Version())
}

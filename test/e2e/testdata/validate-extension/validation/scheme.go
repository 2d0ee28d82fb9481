// Package validation is completed by Gardener's own extension.go, which the test adds with "go run -overlay". Gardener's
// package cannot be imported, because its other file needs dependency-watchdog, which this module does not have.
package validation

import (
	"github.com/gardener/gardener/pkg/apis/core/install"
	"k8s.io/apimachinery/pkg/runtime"
)

// gardenCoreScheme is all that extension.go takes from that other file.
var gardenCoreScheme = runtime.NewScheme()

func init() { install.Install(gardenCoreScheme) }

// Package ci writes the outcome of a check in the formats that CI systems read.
package ci

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/gate"
)

// Formats holds the writers by the value of --output.
var Formats = map[string]func(io.Writer, Report) error{"sarif": SARIF, "junit": JUnit, "github": GitHub}

// Report is the outcome of one run.
type Report struct {
	// Version is healthgate's.
	Version string
	// Descriptions say in Markdown when each rule fires.
	Descriptions map[v1alpha1.RuleID]string
	Results      []Result
	// Notes say what was passed over or not checked.
	Notes []*files.Error
	// Errors say why the check could not be done.
	Errors []*files.Error
}

// Result is the verdict on one object.
type Result struct {
	Kind, Namespace, Name string
	At                    files.Position
	Findings              []Finding
	// WayOut tells how to overrule a denial.
	WayOut string
}

// Subject names the object.
func (r Result) Subject() string { return fmt.Sprintf("%s %q", r.Kind, r.fullName()) }

func (r Result) fullName() string { return strings.TrimPrefix(r.Namespace+"/"+r.Name, "/") }

// Finding is a finding with the line to look at.
type Finding struct {
	gate.Finding
	At files.Position
}

// message is complete in itself, since a CI system shows each finding alone.
func (r Result) message(f Finding) string {
	message := r.Subject() + ": " + f.Message
	if f.Action == gate.Deny && r.WayOut != "" {
		message += "\n" + r.WayOut
	}
	return message
}

// badInput takes the place of a rule's ID for one of a report's Errors.
const badInput = "bad-input"

// pathOf returns a file's path as a CI system knows it: with slashes, and relative to the working directory if it lies
// below that. It is empty for standard input.
func pathOf(at files.Position) string {
	if at.File == "" || at.File == files.Stdin {
		return ""
	}
	path := filepath.Clean(at.File)
	if dir, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
			path = relative
		}
	}
	return filepath.ToSlash(path)
}

package ci

import (
	"encoding/json"
	"io"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/gate"
)

// These are the parts of SARIF 2.1.0 that a report needs.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version,omitempty"`
		Rules   []sarifRule `json:"rules,omitempty"`
	}
	sarifRule struct {
		ID          string    `json:"id"`
		Description sarifText `json:"shortDescription"`
	}
	sarifInvocation struct {
		Successful    bool          `json:"executionSuccessful"`
		Notifications []sarifResult `json:"toolExecutionNotifications,omitempty"`
	}
	// sarifResult is a notification if it has no rule.
	sarifResult struct {
		RuleID    string          `json:"ruleId,omitempty"`
		Level     string          `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations,omitempty"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region,omitzero"`
		} `json:"physicalLocation"`
	}
)

var (
	sarifLevels = map[gate.Action]string{gate.Deny: "error", gate.Warn: "warning", gate.Audit: "note"}
	// In a message, {0} is a placeholder and [a](b) a link.
	sarifEscapes = strings.NewReplacer("{", "{{", "}", "}}", "](", "] (")
	markdownLink = regexp.MustCompile(`\[([^]]*)\]\([^)]*\)`)
)

// SARIF writes a log with one run, and a result for each finding.
func SARIF(w io.Writer, report Report) error {
	run, invocation := sarifRun{Results: []sarifResult{}}, sarifInvocation{Successful: len(report.Errors) == 0}
	run.Tool.Driver = sarifDriver{Name: "healthgate", Version: report.Version}
	for _, err := range report.Errors {
		invocation.Notifications = append(invocation.Notifications, sarifEntry("error", err.At, err.Error()))
		// Only a result is shown beside its line.
		if pathOf(err.At) != "" {
			run.add(badInput, "A file cannot be read as the object that it is meant to be", sarifEntry("error", err.At, err.Problem))
		}
	}
	for _, result := range report.Results {
		for _, f := range result.Findings {
			run.add(string(f.Rule), report.Descriptions[f.Rule], sarifEntry(sarifLevels[f.Action], f.At, result.message(f)))
		}
	}
	for _, note := range report.Notes {
		invocation.Notifications = append(invocation.Notifications, sarifEntry("note", note.At, note.Error()))
	}
	run.Invocations = []sarifInvocation{invocation}

	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}})
}

func (r *sarifRun) add(rule, description string, result sarifResult) {
	if rules := &r.Tool.Driver.Rules; !slices.ContainsFunc(*rules, func(known sarifRule) bool { return known.ID == rule }) {
		*rules = append(*rules, sarifRule{rule, sarifText{markdownLink.ReplaceAllString(description, "$1")}})
	}
	result.RuleID = rule
	r.Results = append(r.Results, result)
}

func sarifEntry(level string, at files.Position, message string) sarifResult {
	entry := sarifResult{Level: level, Message: sarifText{sarifEscapes.Replace(message)}}
	if path := pathOf(at); path != "" {
		uri := url.URL{Path: path}
		if filepath.IsAbs(filepath.FromSlash(path)) {
			uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(path, "/")
		}
		var location sarifLocation
		location.Physical.Artifact.URI, location.Physical.Region.StartLine = uri.String(), at.Line
		entry.Locations = []sarifLocation{location}
	}
	return entry
}

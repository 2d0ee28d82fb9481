// Package acceptance reads the cases in testdata, for the tests of the command line and of the server alike.
package acceptance

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Now is the present in every case.
var Now = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// Case is a state, an update and the right verdict. testdata/README.md explains the keys.
type Case struct {
	Name, State, Update string `json:"-"`

	Allowed  bool     `json:"allowed"`
	Deny     []string `json:"deny"`
	Also     []string `json:"also"`
	Warn     []string `json:"warn"`
	Silent   []string `json:"silent"`
	Codes    []string `json:"codes"`
	Mentions []string `json:"mentions"`
	Hides    []string `json:"hides"`
	Needs    string   `json:"needs"`
	Quiet    bool     `json:"quiet"`
	// To is the Kubernetes version of a pre-flight case, which has no update.
	To string `json:"to"`
}

// Load reads every case in a folder. There must be some.
func Load(dir string) ([]Case, error) {
	files, err := filepath.Glob(filepath.Join(dir, "*", "expect.json"))
	if err != nil || len(files) == 0 {
		return nil, errors.Join(fmt.Errorf("%s has no cases", dir), err)
	}
	cases := make([]Case, len(files))
	for i, file := range files {
		folder := filepath.Dir(file)
		cases[i] = Case{Name: filepath.Base(folder), State: filepath.Join(folder, "state.yaml"), Update: filepath.Join(folder, "update.yaml")}
		content, err := os.ReadFile(file) //nolint:gosec // The tests name the folder.
		if err = errors.Join(err, json.Unmarshal(content, &cases[i])); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	return cases, nil
}

// Outcome is a verdict as a user gets it.
type Outcome struct {
	Allowed        bool
	Denied, Warned []string
	// Text is all that was printed.
	Text string
}

// Faults lists how an outcome departs from the case.
func (c Case) Faults(got Outcome) []string {
	var faults []string
	check := func(items []string, wrong func(string) bool, format string) {
		for _, item := range items {
			if wrong(item) {
				faults = append(faults, fmt.Sprintf(format, item))
			}
		}
	}
	if got.Allowed != c.Allowed {
		faults = append(faults, fmt.Sprintf("allowed is %t", got.Allowed))
	}
	check(c.Deny, func(rule string) bool { return !slices.Contains(got.Denied, rule) }, "%s does not deny")
	check(got.Denied, func(rule string) bool { return !slices.Contains(slices.Concat(c.Deny, c.Also), rule) }, "%s denies")
	check(c.Warn, func(rule string) bool { return !slices.Contains(got.Warned, rule) }, "%s does not warn")
	check(c.Silent, func(rule string) bool { return slices.Contains(slices.Concat(got.Denied, got.Warned), rule) }, "%s is not silent")
	check(got.Warned, func(string) bool { return c.Quiet }, "%s warns")
	check(slices.Concat(c.Codes, c.Mentions), func(word string) bool { return !strings.Contains(got.Text, word) }, "%q is not mentioned")
	check(c.Hides, func(word string) bool { return strings.Contains(got.Text, word) }, "%q is given away")
	return faults
}

// Package roles names the parts of healthgate that an installation has the rights for.
package roles

import (
	"fmt"
	"slices"
	"strings"
)

// Role is a part that can be left out.
type Role string

// The roles.
const (
	Seed        Role = "seed"
	Garden      Role = "garden"
	Remediation Role = "remediation"
)

// Set is a flag's value. The zero value has every role.
type Set []Role

var all = Set{Seed, Garden, Remediation}

// Has reports whether the role is in the set. The empty role, for what is always needed, is in every set.
func (s Set) Has(role Role) bool { return s == nil || role == "" || slices.Contains(s, role) }

func (s *Set) String() string {
	var names []string
	for _, role := range all {
		if s.Has(role) {
			names = append(names, string(role))
		}
	}
	return strings.Join(names, ",")
}

// Set takes names with commas between them.
func (s *Set) Set(value string) error {
	var parsed Set
	for name := range strings.SplitSeq(value, ",") {
		role := Role(strings.TrimSpace(name))
		if !slices.Contains(all, role) {
			return fmt.Errorf("%q is none of %s", role, &all)
		}
		parsed = append(parsed, role)
	}
	*s = parsed
	return nil
}

// Type is for the help text.
func (*Set) Type() string { return "roles" }

package policy

import (
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/managedresources"
)

// Read is the object that a check looks at.
type Read struct {
	Check  string
	Target health.Target
	// Ref has no namespace if that depends on the object that gets the condition.
	managedresources.Ref
}

// Reads lists what the checks look at, but for those of the nodes.
func (p *Policy) Reads() (reads []Read) {
	for _, c := range p.checks {
		if c.Nodes == nil {
			reads = append(reads, Read{Check: c.Name, Target: c.target, Ref: c.ref(c.AttachTo.Namespace)})
		}
	}
	return reads
}

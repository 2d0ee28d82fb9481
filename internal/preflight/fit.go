package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/healthgate/healthgate/internal/preflight/inventory"
	"github.com/healthgate/healthgate/internal/text"
)

// site is a node, or the nodes that a pool will make.
type site struct {
	labels map[string]string
	taints []corev1.Taint
	// lost reports whether the site will lack a label that it has, and open whether it may get one that it lacks.
	// Either may be nil.
	lost, open func(key string) bool
}

func (s site) meets(r labels.Requirement) bool {
	_, has := s.labels[r.Key()]
	switch {
	case has && s.lost != nil && s.lost(r.Key()):
		return r.Matches(labels.Set{})
	case !has && s.open != nil && s.open(r.Key()):
		return true
	default:
		return r.Matches(labels.Set(s.labels))
	}
}

// unmet returns a requirement of the first term that the site does not meet, or nil if it meets a whole term.
func (s site) unmet(p *inventory.Placement) (first *labels.Requirement) {
	for _, term := range p.Terms {
		i := slices.IndexFunc(term, func(r labels.Requirement) bool { return !s.meets(r) })
		if i < 0 {
			return nil
		}
		if first == nil {
			first = &term[i]
		}
	}
	return first
}

// untolerated returns a taint that keeps the pods off the site, or nil.
func (s site) untolerated(p *inventory.Placement) *corev1.Taint {
	for i := range s.taints {
		if !slices.ContainsFunc(p.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(logr.Discard(), &s.taints[i], true) }) {
			return &s.taints[i]
		}
	}
	return nil
}

func (s site) takes(p *inventory.Placement) bool { return s.unmet(p) == nil && s.untolerated(p) == nil }

// misfit says why none of the sites takes the pods, and what to do. It is empty if one does, or there is none.
func misfit(p *inventory.Placement, sites []site) string {
	if len(sites) == 0 || slices.ContainsFunc(sites, func(s site) bool { return s.takes(p) }) {
		return ""
	}
	if i := slices.IndexFunc(sites, func(s site) bool { return s.unmet(p) == nil }); i >= 0 {
		return fmt.Sprintf("do not tolerate the taint %q, and so would fit no node. Add the toleration, or take the taint off the pool", sites[i].untolerated(p).ToString())
	}
	// The requirement to blame is best one that no site meets.
	blamed := sites[0].unmet(p)
	for _, r := range p.Terms[0] {
		if !slices.ContainsFunc(sites, func(s site) bool { return s.meets(r) }) {
			blamed = &r
			break
		}
	}
	return fmt.Sprintf("ask for a node with %q, and no new node would be one. Give a pool the label, or change what they ask for", text.Shorten(blamed.String()))
}

// platformDomains are those of the labels that the kubelet, a cloud provider, Gardener or a driver gives every new node.
var platformDomains = []string{"kubernetes.io", "k8s.io", "gardener.cloud", "sapcloud.io", "nvidia.com", "gke.io", "google.com", "aws.com", "azure.com", "openstack.org", "alibabacloud.com"}

// platformRoles are those that gardener-node-agent or kubeadm gives a node.
var platformRoles = []string{"worker", "control-plane", "master"}

func isOfPlatform(key string) bool {
	domain, name, hasDomain := strings.Cut(key, "/")
	isIn := func(parent string) bool { return strings.HasSuffix("."+domain, "."+parent) }
	switch {
	// Kubernetes leaves these two to a cluster's administrators, and lets no kubelet set them.
	case isIn("node-role.kubernetes.io"):
		return slices.Contains(platformRoles, name)
	case isIn(corev1.LabelNamespaceNodeRestriction):
		return false
	default:
		return hasDomain && slices.ContainsFunc(platformDomains, isIn)
	}
}

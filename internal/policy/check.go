package policy

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/managedresources"
)

// ExtensionKinds are the kinds of extensions.gardener.cloud that a check can attach to.
var ExtensionKinds = []string{
	"BackupBucket", "BackupEntry", "Bastion", "ContainerRuntime", "ControlPlane", "DNSRecord", "Extension",
	"Infrastructure", "Network", "OperatingSystemConfig", "Worker",
}

// reservedTypes are the conditions that the resource manager or healthgate already writes on every ManagedResource.
// The list must not grow, or a stored policy would no longer compile.
var reservedTypes = []gardencorev1beta1.ConditionType{
	resourcesv1alpha1.ResourcesApplied, resourcesv1alpha1.ResourcesHealthy, resourcesv1alpha1.ResourcesProgressing,
	v1alpha1.ConditionWorkloadsHealthy, v1alpha1.ConditionConfigurationValid,
}

type check struct {
	v1alpha1.Check
	selector     labels.Selector
	precondition predicate
	patterns     []*regexp.Regexp
	// kind and target are the kind that the check reads, and the cluster that it is in. kind is empty for a check of the
	// nodes.
	kind   schema.GroupVersionKind
	target health.Target
}

func (c *compiler) check(path *field.Path, spec v1alpha1.Check) check {
	compiled := check{Check: spec, target: health.TargetSeed}
	c.require(path.Child("name"), spec.Name)
	c.require(path.Child("conditionType"), spec.ConditionType)
	if slices.Contains(reservedTypes, gardencorev1beta1.ConditionType(spec.ConditionType)) {
		c.invalid(path.Child("conditionType"), spec.ConditionType, "another controller writes this type")
	}
	compiled.selector = c.attachment(path.Child("attachTo"), spec.AttachTo)

	switch object, mr, nodes := spec.Object != nil, spec.ManagedResource != "", spec.Nodes != nil; {
	case object && !mr && !nodes:
		compiled.kind = c.kind(path.Child("object"), spec.Object.APIVersion, spec.Object.Kind)
		compiled.target = cmp.Or(health.Target(spec.Object.Target), health.TargetSeed)
		oneOf(c, path.Child("object", "target"), compiled.target, []health.Target{health.TargetSeed, health.TargetShoot})
		c.require(path.Child("object", "name"), spec.Object.Name)
	case mr && !object && !nodes:
		compiled.kind = kinds.ManagedResource
	case nodes && !object && !mr:
		compiled.target = health.TargetShoot
	default:
		c.invalid(path, spec.Name, "set one of object, managedResource and nodes")
	}

	compiled.precondition = c.predicate(path.Child("precondition"), preconditionEnv, spec.Precondition)
	for i, mapping := range spec.ErrorCodes {
		pattern, err := regexp.Compile(mapping.Pattern)
		if err != nil {
			c.invalid(path.Child("errorCodes").Index(i).Child("pattern"), mapping.Pattern, err.Error())
		}
		compiled.patterns = append(compiled.patterns, pattern)
	}
	return compiled
}

func (c *compiler) attachment(path *field.Path, spec v1alpha1.Attachment) labels.Selector {
	oneOf(c, path.Child("kind"), spec.Kind, append([]string{kinds.ManagedResource.Kind}, ExtensionKinds...))
	if spec.Kind == kinds.ManagedResource.Kind && spec.Type != "" {
		c.invalid(path.Child("type"), spec.Type, "a ManagedResource has no type")
	}
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(spec.Selector, &metav1.LabelSelector{}))
	if err != nil {
		c.invalid(path.Child("selector"), metav1.FormatLabelSelector(spec.Selector), err.Error())
	}
	return selector
}

// Attached is a check of the policy, set up for one object.
type Attached struct {
	health.Check
	// Ref is the object that it looks at. It is empty for the nodes.
	Ref managedresources.Ref
}

// Checks returns the attached checks in the form that health.Runner takes.
func Checks(attached []Attached) []health.Check {
	checks := make([]health.Check, len(attached))
	for i := range attached {
		checks[i] = attached[i].Check
	}
	return checks
}

// ChecksOf returns the checks that attach to an object of that kind. An extension resource must be unstructured.
func (p *Policy) ChecksOf(kind string, obj client.Object) []Attached {
	var extensionType string
	if extension, ok := obj.(*unstructured.Unstructured); ok {
		extensionType, _, _ = unstructured.NestedString(extension.Object, "spec", "type")
	}
	matches := func(want, got string) bool { return want == "" || want == got }

	var attached []Attached
	for _, c := range p.checks {
		if to := c.AttachTo; to.Kind == kind && matches(to.Type, extensionType) && matches(to.Name, obj.GetName()) &&
			matches(to.Namespace, obj.GetNamespace()) && c.selector.Matches(labels.Set(obj.GetLabels())) {
			attached = append(attached, c.attach(p, obj.GetNamespace()))
		}
	}
	return attached
}

// Dependents reports whether a check that attaches to kind may read the seed's object on. If so, the objects that have
// such a check are in the returned namespace, or in any namespace if that is empty.
func (p *Policy) Dependents(kind string, on managedresources.Ref) (namespace string, found bool) {
	for _, c := range p.checks {
		if ref := c.ref(on.Namespace); c.AttachTo.Kind == kind && c.target == health.TargetSeed &&
			ref.GroupKind() == on.GroupKind() && ref.Name == on.Name && ref.Namespace == on.Namespace {
			if c.Object != nil && c.Object.Namespace != "" {
				return "", true
			}
			namespace, found = on.Namespace, true
		}
	}
	return namespace, found
}

// ref returns what the check looks at for an object in that namespace.
func (c check) ref(namespace string) managedresources.Ref {
	switch {
	case c.Nodes != nil:
		return managedresources.Ref{}
	case c.Object == nil:
		return managedresources.Ref{GroupVersionKind: c.kind, Namespace: namespace, Name: c.ManagedResource}
	case kinds.IsClusterScoped(c.kind.GroupKind()):
		return managedresources.Ref{GroupVersionKind: c.kind, Name: c.Object.Name}
	case c.target == health.TargetShoot:
		namespace = metav1.NamespaceSystem
	}
	return managedresources.Ref{GroupVersionKind: c.kind, Namespace: cmp.Or(c.Object.Namespace, namespace), Name: c.Object.Name}
}

func (c check) attach(p *Policy, namespace string) Attached {
	attached := Attached{Ref: c.ref(namespace), Check: health.Check{
		Name: c.Name, ConditionType: gardencorev1beta1.ConditionType(c.ConditionType), Target: c.target,
		Probe: health.NodesProbe(), ErrorCodes: c.codes,
	}}
	if ref := attached.Ref; c.Nodes == nil {
		attached.Probe = health.ObjectProbe(ref.GroupVersionKind, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, p.assessForCheck)
	}
	if c.Precondition != "" {
		attached.Precondition = c.applies
	}
	if c.ProgressingThreshold != nil {
		attached.ProgressingThreshold = c.ProgressingThreshold.Duration
	}
	return attached
}

// assessForCheck lets a guess show as Progressing at most. A False check holds rollouts, and on an extension resource
// it makes gardenlet report the Shoot as unhealthy.
func (p *Policy) assessForCheck(obj *unstructured.Unstructured, now time.Time) health.Status {
	status := p.Assess(obj, now)
	if status.Guess {
		// If kstatus says so too, as for Ready False, Progressing is no guess, and the check's threshold applies.
		result, err := kstatus.Compute(obj)
		status.State, status.TurnsUnhealthy, status.Guess = health.Progressing, time.Time{}, err != nil || result.Status != kstatus.InProgressStatus
	}
	return status
}

func (c check) codes(detail string) []gardencorev1beta1.ErrorCode {
	var codes []gardencorev1beta1.ErrorCode
	for i, pattern := range c.patterns {
		if pattern.MatchString(detail) {
			codes = append(codes, gardencorev1beta1.ErrorCode(c.ErrorCodes[i].Code))
		}
	}
	return codes
}

func (c check) applies(ctx context.Context, subject health.Subject) (bool, error) {
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(subject.Object)
	if err != nil {
		return false, err
	}
	vars := variables{"object": object, "cluster": nil, "shoot": nil}
	if subject.Cluster != nil {
		cluster, err := runtime.DefaultUnstructuredConverter.ToUnstructured(subject.Cluster)
		if err != nil {
			return false, err
		}
		vars["cluster"] = cluster
		vars["shoot"], _, _ = unstructured.NestedFieldNoCopy(cluster, "spec", "shoot")
	}
	return c.precondition.holds(ctx, vars)
}

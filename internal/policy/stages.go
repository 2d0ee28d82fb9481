package policy

import (
	"maps"
	"slices"
	"strings"
	"time"

	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

const mostStages = 5

var (
	purposes = []string{"evaluation", "testing", "development", "production", "infrastructure"}
	weekdays = []string{"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"}
)

// Stages returns the policy's stages in their order. If there are any, Releases.MaxWait is set.
func (p *Policy) Stages() []v1alpha1.Stage { return ptr.Deref(p.Releases.Stages, nil) }

func (c *compiler) stages(path *field.Path, settings v1alpha1.Releases) {
	stages := ptr.Deref(settings.Stages, nil)
	if len(stages) > mostStages {
		c.errs = append(c.errs, field.TooMany(path.Child("stages"), len(stages), mostStages))
	}
	var soaks time.Duration
	for i, stage := range stages {
		at := path.Child("stages").Index(i)
		c.stage(at, stage)
		if slices.ContainsFunc(stages[:i], func(earlier v1alpha1.Stage) bool { return earlier.Name == stage.Name }) {
			c.errs = append(c.errs, field.Duplicate(at.Child("name"), stage.Name))
		}
		switch isLast := i == len(stages)-1; {
		case !isLast && len(stage.Purposes)+len(stage.Labels) == 0:
			c.errs = append(c.errs, field.Required(at, "only the last stage may select every Shoot: set purposes or labels"))
		case isLast && stage.Soak != nil:
			c.errs = append(c.errs, field.Forbidden(at.Child("soak"), "the last stage takes no soak: set it on the stage in which a version is to soak"))
		case stage.Soak != nil:
			c.atLeast(at.Child("soak"), stage.Soak.Duration, 0)
			soaks += stage.Soak.Duration
		}
	}
	switch {
	case len(stages) == 0:
	case settings.MaxWait == nil:
		c.errs = append(c.errs, field.Required(path.Child("maxWait"), "stages need it, so that every wait has an end"))
	case settings.MaxWait.Duration <= soaks:
		c.invalid(path.Child("maxWait"), settings.MaxWait.Duration.String(), "must be longer than all soaks together, which is "+soaks.String())
	}
}

func (c *compiler) stage(path *field.Path, stage v1alpha1.Stage) {
	if faults := validation.IsDNS1123Label(stage.Name); len(faults) > 0 {
		c.invalid(path.Child("name"), stage.Name, strings.Join(faults, "; "))
	}
	c.someOf(path.Child("purposes"), stage.Purposes, purposes)
	c.someOf(path.Child("weekdays"), stage.Weekdays, weekdays)
	for _, key := range slices.Sorted(maps.Keys(stage.Labels)) {
		c.errs = append(c.errs, metav1validation.ValidateLabels(map[string]string{key: string(stage.Labels[key])}, path.Child("labels"))...)
	}
}

// someOf refuses an empty list, which would read as "none" and mean "all".
func (c *compiler) someOf(path *field.Path, values, valid []string) {
	if values != nil && len(values) == 0 {
		c.errs = append(c.errs, field.Required(path, "name at least one, or leave the field out"))
	}
	for i, value := range values {
		oneOf(c, path.Index(i), value, valid)
	}
}

package validation

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const fixedText = "healthgate"

// HasFixedText reports whether an error's detail is this package's own text. That of a library may quote the object.
func HasFixedText(err *field.Error) bool { return err.Origin == fixedText }

// report gathers the errors of one object.
type report struct {
	errs field.ErrorList
	// done is closed when there is no more time for slow checks.
	done <-chan struct{}
}

func (r *report) add(errs ...*field.Error) { r.errs = append(r.errs, errs...) }

// require reports a missing field, and returns whether it is there.
func (r *report) require(path *field.Path, present bool) bool {
	if !present {
		r.add(field.Required(path, ""))
	}
	return present
}

// must takes a rule that holds no value from the object.
func (r *report) must(path *field.Path, holds bool, rule string) {
	if !holds {
		r.add(field.Invalid(path, "", rule).WithOrigin(fixedText))
	}
}

// format checks a required text with one of Kubernetes' functions for names.
func (r *report) format(path *field.Path, value string, problemsOf func(string) []string) {
	if r.require(path, value != "") {
		for _, problem := range problemsOf(value) {
			r.add(field.Invalid(path, "", problem))
		}
	}
}

func (r *report) selector(path *field.Path, selector *metav1.LabelSelector) {
	r.add(metav1validation.ValidateLabelSelector(selector, metav1validation.LabelSelectorValidationOptions{}, path)...)
}

// unique reports a value that has been seen before.
func (r *report) unique(path *field.Path, value string, seen sets.Set[string]) {
	if seen.Has(value) {
		r.add(field.Duplicate(path, ""))
	}
	seen.Insert(value)
}

// oneOf checks a field that may be left out.
func oneOf[T ~string](r *report, path *field.Path, value *T, allowed ...string) {
	if value != nil && !slices.Contains(allowed, string(*value)) {
		r.must(path, false, `must be one of "`+strings.Join(allowed, `", "`)+`"`)
	}
}

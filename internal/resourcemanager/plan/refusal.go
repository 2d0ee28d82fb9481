package plan

import (
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/text"
)

// Refusal is one reason why an object is not accepted. It holds none of the object's values.
type Refusal struct {
	Field, Reason string
	// Immutable is set if the field cannot be changed.
	Immutable bool
	// Taken is set if another object holds the port or address.
	Taken bool
	// ByAdmission is set if a policy or webhook refused, and not Kubernetes' own validation.
	ByAdmission bool
}

func (r Refusal) String() string {
	if r.Field == "" {
		return r.Reason
	}
	return text.Word(r.Field) + " " + r.Reason
}

var (
	admissionText = regexp.MustCompile(`(admission webhook "[\w.-]+"|AdmissionPolicy '[\w.-]+')`)
	quotedText    = regexp.MustCompile("\"([^\"]+)\"|'([^']+)'|`([^`]+)`")
)

// refusalsIn reads a dry run's error. Only a 400 or 422 is a refusal of the object itself.
func refusalsIn(err error, obj *unstructured.Unstructured) []Refusal {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return nil
	}
	refused := apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
	if by := admissionText.FindString(err.Error()); by != "" && (refused || apierrors.IsForbidden(err)) {
		return []Refusal{{Reason: "the " + strings.Replace(by, "AdmissionPolicy", "admission policy", 1) + " refuses it", ByAdmission: true}}
	}
	if !refused {
		return nil
	}
	var refusals []Refusal
	if details := status.ErrStatus.Details; details != nil {
		for _, cause := range details.Causes {
			refusals = append(refusals, refusalFor(cause, obj))
		}
	}
	if len(refusals) == 0 {
		return []Refusal{{Reason: "the API server cannot decode it"}}
	}
	return refusals
}

var causeTexts = map[metav1.CauseType]string{
	metav1.CauseTypeFieldValueRequired:     "is required",
	metav1.CauseTypeFieldValueDuplicate:    "is a duplicate",
	metav1.CauseTypeFieldValueNotFound:     "names something that does not exist",
	metav1.CauseTypeFieldValueNotSupported: "is not supported",
	metav1.CauseTypeForbidden:              "is forbidden",
	metav1.CauseTypeTooLong:                "is too long",
	metav1.CauseTypeTooMany:                "has too many items",
	metav1.CauseTypeTypeInvalid:            "has the wrong type",
}

func refusalFor(cause metav1.StatusCause, obj *unstructured.Unstructured) Refusal {
	detail := detailOf(cause)
	r := Refusal{
		Field: strings.TrimPrefix(cause.Field, "<nil>"), Reason: "is invalid",
		Immutable: resourcemanager.SaysImmutable(detail), Taken: strings.Contains(detail, "already allocated"),
	}
	if reason, ok := causeTexts[cause.Type]; ok {
		r.Reason = reason
	}
	// A list of supported values comes from the schema. Any other detail may be built from the object.
	if detail != "" && (cause.Type == metav1.CauseTypeFieldValueNotSupported || !quotesObject(detail, obj)) {
		r.Reason += " (" + text.Shorten(detail) + ")"
	}
	return r
}

// detailOf cuts a cause of the form "Invalid value: VALUE: detail" down to the first line of its detail. It returns
// nothing if it cannot tell where the value ends.
func detailOf(cause metav1.StatusCause) string {
	_, rest, _ := strings.Cut(cause.Message, ": ")
	switch cause.Type {
	case metav1.CauseTypeFieldValueRequired, metav1.CauseTypeForbidden, metav1.CauseTypeTooLong:
	default:
		decoder := json.NewDecoder(strings.NewReader(rest))
		if quoted, err := strconv.QuotedPrefix(rest); err == nil {
			rest = rest[len(quoted):]
		} else if decoder.Decode(&json.RawMessage{}) == nil {
			rest = rest[decoder.InputOffset():]
		} else if !resourcemanager.SaysImmutable(rest) {
			return ""
		}
	}
	rest, _, _ = strings.Cut(strings.TrimPrefix(rest, ": "), "\n")
	rest, _, _ = strings.Cut(rest, " (e.g.")
	rest, _, _ = strings.Cut(rest, " (regex")
	return strings.Map(func(r rune) rune {
		if strconv.IsPrint(r) {
			return r
		}
		return -1
	}, rest)
}

// quotesObject reports whether a detail may give away a value: it holds one, or quotes part of one. Values of up to
// three characters are passed over, since they turn up in any sentence.
func quotesObject(detail string, obj *unstructured.Unstructured) bool {
	if obj.GroupVersionKind().GroupKind() == kinds.Secret {
		return true // Its values are encoded, and so cannot be recognised.
	}
	const shortest = 4
	quotes := quotedText.FindAllString(detail, -1)
	return anyValue(obj.Object, func(value string) bool {
		for _, quote := range quotes {
			if len(quote) >= shortest+2 && strings.Contains(value, quote[1:len(quote)-1]) {
				return true
			}
		}
		return len(value) >= shortest && strings.Contains(detail, value)
	})
}

func anyValue(node any, test func(string) bool) bool {
	switch node := node.(type) {
	case map[string]any:
		for _, child := range node {
			if anyValue(child, test) {
				return true
			}
		}
	case []any:
		for _, child := range node {
			if anyValue(child, test) {
				return true
			}
		}
	case string:
		return test(node)
	case float64:
		return test(strconv.FormatFloat(node, 'f', -1, 64))
	}
	return false
}

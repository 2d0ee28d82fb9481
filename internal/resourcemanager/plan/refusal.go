package plan

import (
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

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

// byAdmission matches the start of a webhook's or policy's refusal. Further on, a message may quote the object.
var byAdmission = regexp.MustCompile(`^(?:\S+ (?:"[^"]*" )?is forbidden: )?(?:admission webhook ("[\w.-]+")|(?:ValidatingAdmissionPolicy|policy) (['"][\w.-]+['"])) `)

// RefusalsIn reads a dry run's error. Only a 400 or 422 is a refusal of the object itself.
func RefusalsIn(err error, kind schema.GroupKind) []Refusal {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return nil
	}
	refused := apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
	if names := byAdmission.FindStringSubmatch(status.Error()); names != nil && (refused || apierrors.IsForbidden(err)) {
		by := "webhook " + names[1]
		if names[2] != "" {
			by = "policy " + names[2]
		}
		return []Refusal{{Reason: "the admission " + by + " refuses it", ByAdmission: true}}
	}
	if !refused {
		return nil
	}
	var refusals []Refusal
	if details := status.ErrStatus.Details; details != nil {
		for _, cause := range details.Causes {
			// This one only follows from the other causes.
			if detail := detailOf(cause); !strings.HasPrefix(detail, "some validation rules were not checked") {
				refusals = append(refusals, refusalFor(kind, cause, detail))
			}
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

// droppedVersion quotes the live CRD's status, and not the payload.
var droppedVersion = starting(`Invalid value: "([a-z0-9-]+)": (?:missing from|must appear in) spec\.versions`)

// refusalFor takes the field's path as it is, since that holds only keys and indexes.
func refusalFor(kind schema.GroupKind, cause metav1.StatusCause, detail string) Refusal {
	r := Refusal{
		Field: strings.TrimPrefix(cause.Field, "<nil>"), Reason: "is invalid",
		Immutable: resourcemanager.SaysImmutable(detail), Taken: strings.Contains(detail, "already allocated"),
	}
	if reason, ok := causeTexts[cause.Type]; ok {
		r.Reason = reason
	}
	if r.Field == "" {
		r.Reason = "it " + r.Reason
	}
	if kind == kinds.CustomResourceDefinition {
		// The usual way out of an immutable field, to have the object recreated, would delete all objects of the kind.
		if r.Field == "spec.scope" && r.Immutable {
			return Refusal{Field: r.Field, Reason: "cannot be changed"}
		}
		if version := droppedVersion.FindStringSubmatch(cause.Message); version != nil && strings.HasPrefix(r.Field, "status.storedVersions[") {
			return Refusal{Field: r.Field, Reason: "is " + version[1] + ", which must stay in spec.versions until its objects are migrated"}
		}
	}
	if explanation := explain(kind, cause.Type, detail); explanation != "" {
		r.Reason += " (" + explanation + ")"
	}
	return r
}

// goStrings is how Kubernetes 1.33 prints a list of strings, where 1.37 prints JSON.
var goStrings = regexp.MustCompile(`^\[\]string\{(?:"(?:[^"\\]|\\.)*"(?:, )?)*\}`)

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
		} else if list := goStrings.FindString(rest); list != "" {
			rest = rest[len(list):]
		} else if decoder.Decode(&json.RawMessage{}) == nil {
			rest = rest[decoder.InputOffset():]
		} else if !resourcemanager.SaysImmutable(rest) {
			return ""
		}
	}
	rest, _, _ = strings.Cut(strings.TrimPrefix(rest, ": "), "\n")
	return strings.Map(func(r rune) rune {
		if strconv.IsPrint(r) {
			return r
		}
		return -1
	}, rest)
}

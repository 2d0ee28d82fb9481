package chart

import (
	"encoding/json"
	"slices"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

const (
	firstRevision = 1
	// mostRecords is as many as the rollouts that a rollback can go back to.
	mostRecords = 10
)

// record says how a payload was made.
type record struct {
	Revision  int    `json:"revision"`
	Namespace string `json:"namespace"`
	// Input is a digest of what the payload was rendered from.
	Input string `json:"input"`
	// Payload is a digest of spec.secretRefs, which a rollback or another writer changes without this record.
	Payload string `json:"payload"`
}

// records is the content of v1alpha1.AnnotationChart, oldest first.
type records []record

// recordsOf returns none if the annotation is missing or garbled.
func recordsOf(mr *resourcesv1alpha1.ManagedResource) (all records) {
	if json.Unmarshal([]byte(mr.Annotations[v1alpha1.AnnotationChart]), &all) != nil {
		return nil
	}
	return slices.DeleteFunc(all, func(r record) bool { return r.Revision < firstRevision })
}

func payloadDigest(mr *resourcesv1alpha1.ManagedResource) string { return digest(mr.Spec.SecretRefs) }

func (all records) highest() int {
	highest := firstRevision
	for _, r := range all {
		highest = max(highest, r.Revision)
	}
	return highest
}

// last returns the zero record if none is wanted.
func (all records) last(wanted func(record) bool) record {
	for _, r := range slices.Backward(all) {
		if wanted(r) {
			return r
		}
	}
	return record{}
}

func (all records) with(next record) records {
	all = append(slices.DeleteFunc(slices.Clone(all), func(r record) bool { return r.Payload == next.Payload }), next)
	return all[max(0, len(all)-mostRecords):]
}

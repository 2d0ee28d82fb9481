package resourcemanager

import (
	"crypto/sha256"
	"encoding/hex"
)

// The resource manager's garbage collector deletes a Secret that has the label with the value "true", unless an
// annotation with the prefix names it on a workload or ManagedResource of its namespace. spec.secretRefs does not count.
const (
	LabelCollectable      = "resources.gardener.cloud/garbage-collectable-reference"
	SecretReferencePrefix = "reference.resources.gardener.cloud/secret-"
)

// SecretReference returns the key of the annotation that holds a Secret. Its value is the Secret's name.
func SecretReference(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return SecretReferencePrefix + hex.EncodeToString(sum[:4])
}

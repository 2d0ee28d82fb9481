package configuration

import (
	"regexp"
	"slices"
	"strings"

	"github.com/healthgate/healthgate/internal/workload"
	"github.com/healthgate/healthgate/managedresources"
)

// Gardener ends the name of an immutable ConfigMap or Secret with eight digits of its content's hash. Its secrets
// manager adds five more for each rotation, and leaves out the first eight for a CA.
const suffixPattern = `-(?:[0-9a-f]{8}(?:-[0-9a-f]{5})?|[0-9a-f]{5})`

var (
	suffixAtEnd  = regexp.MustCompile(suffixPattern + `$`)
	suffixInText = regexp.MustCompile(suffixPattern + `\b`)
)

func withoutSuffix(name string) string { return suffixAtEnd.ReplaceAllLiteralString(name, "") }

// suffixes are those of the ConfigMaps and Secrets that some payloads hold or use. Other text of the same shape, such
// as a commit in a version, is a value like any other.
type suffixes map[string]bool

func suffixesIn(payloads ...*managedresources.Payload) suffixes {
	found := suffixes{}
	for _, payload := range payloads {
		for _, obj := range payload.Objects {
			refs := []managedresources.Ref{obj.Ref()}
			if workload.RunsPods(obj.Ref().GroupKind()) {
				refs = workload.References(obj.Unstructured)
			}
			for _, ref := range refs {
				if ref.Kind == configMapKind || ref.Kind == "Secret" {
					found[suffixAtEnd.FindString(ref.Name)] = true
				}
			}
		}
	}
	return found
}

func (s suffixes) strip(text string) string {
	return suffixInText.ReplaceAllStringFunc(text, func(suffix string) string {
		if s[suffix] {
			return ""
		}
		return suffix
	})
}

// generatedAnnotations are the beginnings of keys that only restart pods, or keep what they use from being collected.
var generatedAnnotations = []string{
	"checksum/", "checksum-", "reference.resources.gardener.cloud/", "gardener.cloud/restarted-at", "kubectl.kubernetes.io/restartedAt",
}

func isGeneratedAnnotation(key string) bool {
	return slices.ContainsFunc(generatedAnnotations, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

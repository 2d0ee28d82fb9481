package releases

import (
	"path"
	"slices"
	"strings"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// Blocks returns the policy's list.
func Blocks(settings v1alpha1.Releases) []v1alpha1.Block {
	if settings.Blocked == nil {
		return nil
	}
	return *settings.Blocked
}

// BlockOf returns the first entry of the policy's list that matches the release, or nil.
func BlockOf(settings v1alpha1.Releases, id v1alpha1.ReleaseID) *v1alpha1.Block {
	for _, block := range Blocks(settings) {
		if (block.Provider == "" || block.Provider == id.Provider) && (matches(block.Kubernetes, id.Kubernetes) || matchesImage(block.Image, id.Image)) {
			return &block
		}
	}
	return nil
}

// matchesImage goes by the digest alone if the pattern has one, since a mirror has the same content under another name.
func matchesImage(pattern, image string) bool {
	if _, digest, found := strings.Cut(pattern, "@"); found && !strings.Contains(digest, "*") {
		pattern = digest
	}
	return slices.ContainsFunc(spellings(image), func(spelling string) bool { return matches(pattern, spelling) })
}

// spellings returns the ways to name an image that has a digest: also by its tag alone, and by its digest alone.
func spellings(image string) []string {
	tagged, digest, found := strings.Cut(image, "@")
	if !found {
		return []string{image}
	}
	return []string{image, tagged, digest}
}

// onlyStars leaves * as the one wildcard of path.Match, and lets it span slashes.
var (
	onlyStars = strings.NewReplacer(`\`, `\\`, "?", `\?`, "[", `\[`, "/", "\x00")
	noSlashes = strings.NewReplacer("/", "\x00")
)

func matches(pattern, value string) bool {
	matched, _ := path.Match(onlyStars.Replace(pattern), noSlashes.Replace(value)) // All that could be malformed is escaped.
	return matched && value != ""
}

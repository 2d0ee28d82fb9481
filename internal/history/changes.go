package history

import (
	"slices"
	"strings"

	"github.com/healthgate/healthgate/internal/text"
)

// Changes is what a rollout did to the payload. Objects are named as Kind/name.
type Changes struct {
	Images  []Image  `json:"images,omitempty"`
	Added   []string `json:"added,omitempty"`
	Changed []string `json:"changed,omitempty"`
	Removed []string `json:"removed,omitempty"`
	// MoreImages and MoreObjects count those for which the lists have no room.
	MoreImages  int `json:"moreImages,omitzero"`
	MoreObjects int `json:"moreObjects,omitzero"`
}

// Image is a container image that a rollout gave to a workload.
type Image struct {
	Workload string `json:"workload"`
	// From is the image that it replaced, if any. It starts with ":" or "@" if it has the repository of To.
	From string `json:"from,omitempty"`
	To   string `json:"to"`
}

// NewImage leaves out of from what it shares with to.
func NewImage(workload, from, to string) Image {
	if repository := Repository(to); repository == Repository(from) && from != repository {
		from = strings.TrimPrefix(from, repository)
	}
	return Image{Workload: workload, From: text.Shorten(from), To: text.Shorten(to)}
}

// Previous returns the whole of From.
func (i Image) Previous() string {
	if strings.HasPrefix(i.From, ":") || strings.HasPrefix(i.From, "@") {
		return Repository(i.To) + i.From
	}
	return i.From
}

// LastBrought returns the latest change on record that gave a workload the image, or nil.
func (r *Record) LastBrought(workload, image string) *Image {
	for _, revision := range slices.Backward(r.Revisions) {
		if i := slices.IndexFunc(revision.Images, func(change Image) bool { return change.Workload == workload && change.To == image }); i >= 0 {
			return &revision.Images[i]
		}
	}
	return nil
}

// Repository returns an image without its tag and digest.
func Repository(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		return image[:colon]
	}
	return image
}

// counted returns the changes as numbers alone.
func (c Changes) counted() Changes {
	return Changes{MoreImages: c.MoreImages + len(c.Images), MoreObjects: c.MoreObjects + len(c.Added) + len(c.Changed) + len(c.Removed)}
}

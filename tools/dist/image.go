package main

import (
	"bytes"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// imageArchive returns an OCI layout, as a tar, with one image for all architectures.
func imageArchive(builds []build) ([]byte, error) {
	var index v1.ImageIndex = empty.Index
	for _, b := range builds {
		image, err := imageOf(b)
		if err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: b.arch}}})
	}
	return layoutArchive(func(into layout.Path) error { return into.AppendIndex(index, layout.WithAnnotations(tagged(*version))) })
}

// imageOf holds the programs and nothing else. They need no CAs of the system, since every kubeconfig brings its own.
func imageOf(b build) (v1.Image, error) {
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(b.layer)), nil }, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), &v1.ConfigFile{
		OS: "linux", Architecture: b.arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{"/webhook"}, User: "65532:65532", Labels: map[string]string{"org.opencontainers.image.version": *version}},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

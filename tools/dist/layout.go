package main

import (
	"os"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
)

// layoutArchive returns an OCI layout as a tar, with what fill has put into it.
func layoutArchive(fill func(layout.Path) error) ([]byte, error) {
	dir, err := os.MkdirTemp("", "healthgate-layout-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path, err := layout.Write(dir, empty.Index)
	if err != nil {
		return nil, err
	}
	if err := fill(path); err != nil {
		return nil, err
	}
	return tarOf(dir, 0o644)
}

// tagged returns the annotations that give an entry of a layout its tag.
func tagged(tag string) map[string]string {
	return map[string]string{"org.opencontainers.image.ref.name": tag}
}

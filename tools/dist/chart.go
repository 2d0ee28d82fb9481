package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"sigs.k8s.io/yaml"
)

// Helm and Gardener find the parts of a chart by these.
const (
	helmConfig types.MediaType = "application/vnd.cncf.helm.config.v1+json"
	helmChart  types.MediaType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
)

// chartArchive returns an OCI layout, as a tar, with a packaged chart in the form that "helm push" gives it.
func chartArchive(file string) ([]byte, error) {
	chart, err := os.ReadFile(file) //nolint:gosec // The folder is the caller's own.
	if err != nil {
		return nil, err
	}
	metadata, err := chartMetadata(chart)
	if err != nil {
		return nil, fmt.Errorf("reading Chart.yaml in %s: %w", file, err)
	}
	return layoutArchive(func(into layout.Path) error {
		config, configErr := writeBlob(into, helmConfig, metadata)
		layer, layerErr := writeBlob(into, helmChart, chart)
		manifest, err := json.Marshal(v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: config, Layers: []v1.Descriptor{layer}})
		if err := errors.Join(configErr, layerErr, err); err != nil {
			return err
		}
		entry, err := writeBlob(into, types.OCIManifestSchema1, manifest)
		if err != nil {
			return err
		}
		// Helm looks for the chart's version as the tag, with "_" for the "+" that no tag may have.
		entry.Annotations = tagged(strings.ReplaceAll(strings.TrimPrefix(*version, "v"), "+", "_"))
		return into.AppendDescriptor(entry)
	})
}

// chartMetadata returns the Chart.yaml of a packaged chart as JSON.
func chartMetadata(chart []byte) ([]byte, error) {
	plain, err := gzip.NewReader(bytes.NewReader(chart))
	if err != nil {
		return nil, err
	}
	for files := tar.NewReader(plain); ; {
		header, err := files.Next()
		if err != nil {
			return nil, err
		}
		if header.Name == "healthgate/Chart.yaml" {
			content, err := io.ReadAll(files)
			if err != nil {
				return nil, err
			}
			return yaml.YAMLToJSON(content)
		}
	}
}

func writeBlob(into layout.Path, mediaType types.MediaType, content []byte) (v1.Descriptor, error) {
	digest, size, err := v1.SHA256(bytes.NewReader(content))
	if err == nil {
		err = into.WriteBlob(digest, io.NopCloser(bytes.NewReader(content)))
	}
	return v1.Descriptor{MediaType: mediaType, Digest: digest, Size: size}, err
}

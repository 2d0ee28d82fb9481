package main

import (
	"bytes"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/CycloneDX/cyclonedx-go"
)

func TestTheSBOMNamesEachLinkedModuleOnce(t *testing.T) {
	shared := &debug.Module{Path: "a.example/shared", Version: "v2.0.0+incompatible"}
	forked := &debug.Module{Path: "a.example/upstream", Version: "v1.0.0", Replace: &debug.Module{Path: "a.example/fork", Version: "v1.0.1"}}
	document, err := sbom([]program{
		{name: "webhook", platform: "linux_amd64", info: &debug.BuildInfo{GoVersion: "go1.26.8", Deps: []*debug.Module{shared}}},
		{name: "webhook", platform: "darwin_arm64", info: &debug.BuildInfo{GoVersion: "go1.26.8", Deps: []*debug.Module{shared, forked}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	var bom cyclonedx.BOM
	if err := cyclonedx.NewBOMDecoder(bytes.NewReader(document), cyclonedx.BOMFileFormatJSON).Decode(&bom); err != nil {
		t.Fatal(err)
	}
	var refs []string
	for _, c := range *bom.Components {
		refs = append(refs, c.BOMRef)
	}
	want := []string{
		"linux_amd64/webhook", "darwin_arm64/webhook",
		"pkg:golang/a.example/fork@v1.0.1", "pkg:golang/a.example/shared@v2.0.0%2Bincompatible", "pkg:golang/stdlib@go1.26.8",
	}
	if !slices.Equal(refs, want) {
		t.Errorf("got the components %q, want %q", refs, want)
	}
	if onLinux := *(*bom.Dependencies)[0].Dependencies; !slices.Equal(onLinux, want[3:]) {
		t.Errorf("the program for Linux depends on %q, want %q", onLinux, want[3:])
	}
}

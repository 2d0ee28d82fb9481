package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"runtime/debug"
	"slices"

	"github.com/CycloneDX/cyclonedx-go"
)

// program is a built file, with what the linker has recorded in it.
type program struct {
	name, platform string
	sum            [sha256.Size]byte
	info           *debug.BuildInfo
}

func readPrograms(dir, platform string) ([]program, error) {
	files := os.DirFS(dir)
	entries, err := fs.ReadDir(files, ".")
	if err != nil {
		return nil, err
	}
	var programs []program
	for _, entry := range entries {
		content, err := fs.ReadFile(files, entry.Name())
		if err != nil {
			return nil, err
		}
		info, err := buildinfo.Read(bytes.NewReader(content))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Name(), err)
		}
		programs = append(programs, program{entry.Name(), platform, sha256.Sum256(content), info})
	}
	return programs, nil
}

// sbom returns a CycloneDX document with each program and the modules that are linked into it. It has no time and no
// serial number, which would differ between two builds.
func sbom(programs []program) ([]byte, error) {
	release := component(cyclonedx.ComponentTypeApplication, programs[0].info.Main.Path, *version)
	var components []cyclonedx.Component
	var dependencies []cyclonedx.Dependency
	var programRefs []string
	libraries := map[string]cyclonedx.Component{}
	for _, p := range programs {
		ref := p.platform + "/" + p.name
		components = append(components, cyclonedx.Component{
			BOMRef: ref, Type: cyclonedx.ComponentTypeApplication, Group: p.platform, Name: p.name, Version: *version,
			Hashes: &[]cyclonedx.Hash{{Algorithm: cyclonedx.HashAlgoSHA256, Value: fmt.Sprintf("%x", p.sum)}},
		})
		var linked []string
		// Vulnerability databases know Go's own library as the module "stdlib".
		for _, module := range slices.Concat(p.info.Deps, []*debug.Module{{Path: "stdlib", Version: p.info.GoVersion}}) {
			module = cmp.Or(module.Replace, module)
			library := component(cyclonedx.ComponentTypeLibrary, module.Path, module.Version)
			libraries[library.BOMRef], linked = library, append(linked, library.BOMRef)
		}
		programRefs, dependencies = append(programRefs, ref), append(dependencies, cyclonedx.Dependency{Ref: ref, Dependencies: &linked})
	}
	for _, ref := range slices.Sorted(maps.Keys(libraries)) {
		components = append(components, libraries[ref])
	}
	dependencies = append(dependencies, cyclonedx.Dependency{Ref: release.BOMRef, Dependencies: &programRefs})

	bom := cyclonedx.NewBOM()
	bom.Metadata, bom.Components, bom.Dependencies = &cyclonedx.Metadata{Component: &release}, &components, &dependencies
	var document bytes.Buffer
	err := cyclonedx.NewBOMEncoder(&document, cyclonedx.BOMFileFormatJSON).SetPretty(true).EncodeVersion(bom, cyclonedx.SpecVersion1_6)
	return document.Bytes(), err
}

func component(kind cyclonedx.ComponentType, module, version string) cyclonedx.Component {
	purl := "pkg:golang/" + module + "@" + url.QueryEscape(version)
	return cyclonedx.Component{BOMRef: purl, Type: kind, Name: module, Version: version, PackageURL: purl}
}

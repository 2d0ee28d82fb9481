package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"sigs.k8s.io/yaml"
)

// completionScript is what kubectl looks for on the PATH to complete the plugin's arguments.
const completionScript = "kubectl_complete-healthgate"

// krew links only the plugin itself into its folder of programs.
const krewCaveats = `For shell completion, add a link that kubectl finds:
  ln -s kubectl-healthgate "${KREW_ROOT:-$HOME/.krew}/bin/` + completionScript + `"
`

type krewPlugin struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec krewSpec `json:"spec"`
}

type krewSpec struct {
	Version          string         `json:"version"`
	ShortDescription string         `json:"shortDescription"`
	Description      string         `json:"description"`
	Caveats          string         `json:"caveats"`
	Platforms        []krewPlatform `json:"platforms"`
}

type krewPlatform struct {
	Selector struct {
		MatchLabels map[string]string `json:"matchLabels"`
	} `json:"selector"`
	URI    string     `json:"uri"`
	SHA256 string     `json:"sha256"`
	Files  []krewFile `json:"files"`
	Bin    string     `json:"bin"`
}

type krewFile struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// parseDownloadURL takes the folder under which the archives will be published.
func parseDownloadURL(text string) (*url.URL, error) {
	base, err := url.Parse(text)
	if err != nil || base.Scheme != "https" && base.Scheme != "http" || base.Host == "" || base.User != nil {
		return nil, errors.New("-download-url is not of the form https://HOST/PATH")
	}
	return base, nil
}

// krewManifest returns the file from which kubectl's plugin manager installs the archives.
func krewManifest(version string, base *url.URL, builds []build) ([]byte, error) {
	plugin := krewPlugin{APIVersion: "krew.googlecontainertools.github.com/v1alpha2", Kind: "Plugin", Spec: krewSpec{
		Version:          "v" + strings.TrimPrefix(version, "v"),
		ShortDescription: "Check rollouts and health in a Gardener landscape",
		Description:      "Shows the health of ManagedResources and Shoots, checks an update before it is made,\nand applies manifests and Helm charts as ManagedResources.\n",
		Caveats:          krewCaveats,
	}}
	plugin.Metadata.Name = "healthgate"
	for _, b := range builds {
		platform := krewPlatform{URI: base.JoinPath(b.archiveName(version)).String(), SHA256: fmt.Sprintf("%x", sha256.Sum256(b.archive)), Bin: "kubectl-healthgate"}
		if b.goos == "windows" {
			platform.Bin += ".exe"
		}
		platform.Selector.MatchLabels = map[string]string{"os": b.goos, "arch": b.arch}
		platform.Files = []krewFile{{From: platform.Bin, To: "."}}
		plugin.Spec.Platforms = append(plugin.Spec.Platforms, platform)
	}
	return yaml.Marshal(plugin)
}

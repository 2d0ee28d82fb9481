package main

import (
	"strings"
	"testing"
)

func TestTheKrewManifestNamesEachArchiveWithItsChecksum(t *testing.T) {
	base, err := parseDownloadURL("https://downloads.example/a b/")
	if err != nil {
		t.Fatal(err)
	}
	manifest, err := krewManifest("1.2.3", base, []build{{goos: "linux", arch: "arm64", archive: []byte("abc")}, {goos: "windows", arch: "amd64"}})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`
  - bin: kubectl-healthgate
    files:
    - from: kubectl-healthgate
      to: .
    selector:
      matchLabels:
        arch: arm64
        os: linux
    sha256: ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad
    uri: https://downloads.example/a%20b/healthgate_1.2.3_linux_arm64.tar.gz
  - bin: kubectl-healthgate.exe
`, "\n  version: v1.2.3\n"} {
		if !strings.Contains(string(manifest), want) {
			t.Errorf("%s\nis not in\n%s", want, manifest)
		}
	}
}

func TestADownloadURLMustBeOneThatAllCanUse(t *testing.T) {
	for _, text := range []string{"", "downloads.example/a", "ftp://downloads.example", "https://user:secret@downloads.example"} {
		if _, err := parseDownloadURL(text); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestTheServerDoesNotLinkHelm(t *testing.T) {
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(packages), "healthgate/managedresources\n") {
		t.Fatalf("the list of packages is not the server's: %v", err)
	}
	if strings.Contains(string(packages), "helm.sh/") {
		t.Error("it does")
	}
}

func TestTheManualListsEveryPackageAndImportsPointDown(t *testing.T) {
	const module = "github.com/healthgate/healthgate/"
	manual, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, layers, _ := strings.Cut(string(manual), "## Packages")
	layers, forTests, _ := strings.Cut(layers, "| For tests")
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil || len(packages) == 0 {
		t.Fatal("there is no list of packages:", err)
	}
	// A package's place is where the first cell of a row names it.
	place := func(table, path string) int {
		cell := regexp.MustCompile("(?m)^\\| [^|]*`" + strings.TrimPrefix(path, module) + "`").FindStringIndex(table)
		if cell == nil {
			return -1
		}
		return cell[0]
	}
	for line := range strings.Lines(string(packages)) {
		paths := strings.Fields(line)
		if place(forTests, paths[0]) >= 0 {
			continue
		}
		if place(layers, paths[0]) < 0 {
			t.Errorf("%s is missing from docs/architecture.md", paths[0])
		}
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) && place(layers, imported) < place(layers, paths[0]) {
				t.Errorf("%s imports %s, which is not below it in docs/architecture.md", paths[0], imported)
			}
		}
	}
}

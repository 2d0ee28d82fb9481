package main

import (
	"os/exec"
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

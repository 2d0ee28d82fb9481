package main

import (
	_ "embed"
	"os"
	"path/filepath"
	"strings"
)

//go:embed testdata/routes.go
var routesProgram []byte

// routes runs a program against the tree's own webhooks package.
func routes(t tree) ([]string, error) {
	// A fixed path lets Go reuse the linked program.
	file := filepath.Join(t.dir, ".sandbox", "routes.go")
	if err := os.WriteFile(file, routesProgram, 0o600); err != nil {
		return nil, err
	}
	output, err := command(t.dir, "go", "run", file)
	return strings.Fields(output), err
}

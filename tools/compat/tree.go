package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/tools/go/packages"
)

// tree is a release or the working tree, compiled.
type tree struct {
	dir string
	// packages are those of the main module, without tests.
	packages []*packages.Package
}

// load sets no build flag, so that it shares Go's build cache with "go build ./...".
func load(dir string) (tree, error) {
	t := tree{dir: dir}
	if _, err := command(dir, "go", "build", "-o", t.program("")+string(filepath.Separator), "./cmd/..."); err != nil {
		return t, err
	}
	var err error
	t.packages, err = packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedFiles | packages.NeedTypes | packages.NeedModule}, "./...")
	for _, pkg := range t.packages {
		for _, problem := range pkg.Errors {
			err = errors.Join(err, problem)
		}
	}
	return t, err
}

// program returns where the sandbox keeps it too, so that it is linked once for both.
func (t tree) program(name string) string { return filepath.Join(t.dir, ".sandbox", "bin", name) }

func (t tree) files() fs.FS { return os.DirFS(t.dir) }

// command returns the standard output of a program, also if it fails.
func command(dir, program string, args ...string) (string, error) {
	var stdout, stderr strings.Builder
	cmd := exec.Command(program, args...) //nolint:gosec // It runs only git, go and the project's own programs.
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w\n%s", cmd, err, strings.TrimSpace(stderr.String()))
	}
	return stdout.String(), nil
}

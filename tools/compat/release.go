package main

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const releasesFile = "tools/compat/releases.txt"

// releases returns the released commits.
func releases(root string) (commits []string, _ error) {
	content, err := os.ReadFile(filepath.Clean(filepath.Join(root, releasesFile)))
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(content)) {
		line, _, _ = strings.Cut(line, "#")
		commits = append(commits, strings.Fields(line)...)
	}
	if len(commits) == 0 {
		return nil, fmt.Errorf("%s lists no release", releasesFile)
	}
	return commits, nil
}

// extract returns a folder with the commit's files. It is always the same one, because the path is part of the key
// in Go's build cache.
func extract(root, commit string) (string, error) {
	dir := filepath.Join(root, ".sandbox", "release", commit)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	archive, err := command(root, "git", "archive", "--format=zip", commit)
	if err != nil {
		return "", fmt.Errorf("cannot read release %s from the git history; in a shallow clone, run \"git fetch --unshallow\": %w", commit, err)
	}
	files, err := zip.NewReader(strings.NewReader(archive), int64(len(archive)))
	if err != nil {
		return "", err
	}
	// An interrupted run must not leave half a release under the final name.
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	if err := os.CopyFS(partial, files); err != nil {
		return "", err
	}
	return dir, os.Rename(partial, dir)
}

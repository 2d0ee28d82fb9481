package cli

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/healthgate/healthgate/internal/cluster/files"
)

// below returns the index of the path by which a file was read, and the file's name in that folder. The name is empty
// if the path is the file itself.
func below(paths []string, file string) (index int, name string) {
	for i, path := range paths {
		if name, err := filepath.Rel(path, file); err == nil && filepath.IsLocal(name) && files.IsFolder(path) {
			return i, name
		}
	}
	return slices.Index(paths, file), ""
}

// isSameFile reports whether a file of the update is the new version of one of the base.
func (c *checkCommand) isSameFile(ofBase, ofUpdate string) bool {
	const separator = string(filepath.Separator)
	_, before := below(c.base, ofBase)
	_, now := below(c.update, ofUpdate)
	return before == now || now == "" && strings.HasSuffix(separator+ofUpdate, separator+before)
}

// fileInUpdate returns the path that a file of the base has or had in the update, which is the one that a CI system
// knows. Repeated flags pair up in their order.
func (c *checkCommand) fileInUpdate(ofBase string) string {
	i, name := below(c.base, ofBase)
	if len(c.base) != len(c.update) {
		i = slices.IndexFunc(c.update, files.IsFolder)
	}
	path := c.update[max(i, 0)]
	if !files.IsFolder(path) {
		return path
	}
	return filepath.Join(path, cmp.Or(name, filepath.Base(ofBase)))
}

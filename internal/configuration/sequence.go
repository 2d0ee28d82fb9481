package configuration

import "strings"

// mostItems bounds the memory for comparing a file or list item by item. A longer one counts as a whole.
const mostItems = 10_000

// sequence is a kind of list whose items have no names. Its edits leave out the items that stay, which are often
// particular to a cluster.
type sequence struct {
	// keyEnds holds the characters that end the part of an item which says what it sets.
	keyEnds string
	// placed is set if an item's meaning depends on the one before it.
	placed bool
}

// flagValue stands between a flag and a value that is an argument of its own. No argument can contain it.
const flagValue = "\x00"

var (
	lines     = sequence{keyEnds: "=: \t", placed: true}
	arguments = sequence{keyEnds: "=: " + flagValue}
	items     = sequence{}
)

// hasLines reports whether a ConfigMap's value is a file to compare line by line, and not a single setting.
func hasLines(old, updated string) bool {
	return strings.Contains(strings.TrimSpace(updated), "\n") && max(strings.Count(old, "\n"), strings.Count(updated, "\n")) < mostItems
}

// joinFlags makes one item of "--level" and "2".
func joinFlags(args []string) (joined []string) {
	for i, arg := range args {
		if i > 0 && !strings.HasPrefix(arg, "-") && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") {
			joined[len(joined)-1] += flagValue + arg
		} else {
			joined = append(joined, arg)
		}
	}
	return joined
}

// key keeps the item's indentation.
func (s sequence) key(item string) string {
	content := strings.TrimLeft(item, " \t")
	if end := strings.IndexAny(content, s.keyEnds); end >= 0 {
		return item[:len(item)-len(content)+end]
	}
	return item
}

// edits describes the items that are added, and those that are removed without a replacement.
func (s sequence) edits(old, updated []string) (edits []string) {
	if max(len(old), len(updated)) > mostItems {
		return append([]string{"whole"}, updated...)
	}
	added, removed := align(old, updated)
	replacements, uses := map[string]int{}, map[string]int{}
	for _, i := range added {
		var place string
		if s.placed && i > 0 {
			place = s.key(updated[i-1])
		}
		edits = append(edits, "add", place, updated[i])
		replacements[s.key(updated[i])]++
	}
	for _, item := range old {
		uses[s.key(item)]++
	}
	for _, i := range removed {
		switch key := s.key(old[i]); {
		case replacements[key] > 0:
			replacements[key]--
		case uses[key] > 1:
			edits = append(edits, "remove", old[i]) // The key would not say which one.
		default:
			edits = append(edits, "remove", key)
		}
	}
	return edits
}

// align returns the indexes of the items that are added to updated and removed from old. One that has moved is both.
// It takes linear time, and so does not always find the fewest.
func align(old, updated []string) (added, removed []int) {
	// surplus counts how much more often an item is still to come in updated than in old.
	surplus := map[string]int{}
	for _, item := range updated {
		surplus[item]++
	}
	for _, item := range old {
		surplus[item]--
	}
	for i, j := 0, 0; i < len(old) || j < len(updated); {
		switch {
		case i < len(old) && j < len(updated) && old[i] == updated[j]:
			i, j = i+1, j+1
		case j < len(updated) && surplus[updated[j]] > 0:
			surplus[updated[j]]--
			added, j = append(added, j), j+1
		default:
			surplus[old[i]]++
			removed, i = append(removed, i), i+1
		}
	}
	return added, removed
}

// Package spelling finds the word, kind or field that a misspelt one was meant to be.
package spelling

import "strings"

// Likely returns the known word that differs from word by no more than a slip, or "". Two real names are hardly ever
// that close, so the result is a reason to refuse the word.
func Likely(word string, known []string) string {
	return nearest(word, known, func(length int) int {
		switch {
		case length < 4:
			return 0
		case length < 14:
			return 1
		default:
			return 2
		}
	})
}

// Closest is a more generous Likely, for a word that is known to be wrong.
func Closest(word string, known []string) string {
	return nearest(word, known, func(length int) int { return max(1, length/3) })
}

// nearest ignores case, and takes the first of several that are equally near. mostEdits is given a known word's length.
func nearest(word string, known []string, mostEdits func(length int) int) (best string) {
	letters, fewest := []rune(strings.ToLower(word)), 0
	for _, candidate := range known {
		other, limit := []rune(strings.ToLower(candidate)), mostEdits(len(candidate))
		if len(letters) > len(other)+limit || len(letters) < len(other)-limit {
			continue
		}
		if n := edits(letters, other); n <= limit && (best == "" || n < fewest) {
			best, fewest = candidate, n
		}
	}
	return best
}

// edits counts the letters to add, drop, change or swap with a neighbour: the optimal string alignment distance.
func edits(a, b []rune) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-2][j-2])
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}

package names

import (
	"slices"
	"strings"
)

// Nearest returns the likeliest of some names, of which there must be one. It discounts a difference
// in length, so that a name with a word left out finds its full form and not merely the shortest.
func Nearest(typed string, names []string) string {
	typed = strings.ToLower(typed)
	score := func(name string) int {
		return 3*Distance(typed, strings.ToLower(name)) - 2*max(len(name)-len(typed), 0)
	}
	return slices.MinFunc(names, func(a, b string) int { return score(a) - score(b) })
}

// Distance is the number of bytes to insert, delete or replace to make a into b.
func Distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal, row[j+1] = row[j+1], min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

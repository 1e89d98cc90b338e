package resource

import (
	"iter"
	"strings"
)

// NearMiss returns the known name that an unknown one is most likely a typo of, or "" if none is close.
// Letter case, "-" and "_" do not count. Beyond that a name may have one wrong, missing, extra or
// swapped letter, and a long name two.
func NearMiss(name string, known iter.Seq[string]) string {
	typed := foldName(name)
	nearest := ""
	nearestDistance := 0
	for candidate := range known {
		wanted := foldName(candidate)
		allowed := allowedTypos(typed, wanted)
		if len(typed) > len(wanted)+allowed || len(wanted) > len(typed)+allowed {
			continue
		}
		distance := editDistance(typed, wanted)
		if distance > allowed {
			continue
		}
		if nearest == "" || distance < nearestDistance || distance == nearestDistance && candidate < nearest {
			nearest = candidate
			nearestDistance = distance
		}
	}
	return nearest
}

var withoutSeparators = strings.NewReplacer("-", "", "_", "", " ", "")

func foldName(name string) string { return strings.ToLower(withoutSeparators.Replace(name)) }

func allowedTypos(a, b string) int {
	switch {
	case min(len(a), len(b)) < 3:
		return 0
	case min(len(a), len(b)) < 10:
		return 1
	}
	return 2
}

// editDistance counts insertions, deletions, substitutions and swaps of neighbours.
func editDistance(a, b string) int {
	// cost[i][j] is the distance between a[:i] and b[:j].
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			switch {
			case i == 0 || j == 0:
				cost[i][j] = i + j
			case a[i-1] == b[j-1]:
				cost[i][j] = cost[i-1][j-1]
			default:
				cost[i][j] = 1 + min(cost[i-1][j], cost[i][j-1], cost[i-1][j-1])
			}
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				cost[i][j] = min(cost[i][j], cost[i-2][j-2]+1)
			}
		}
	}
	return cost[len(a)][len(b)]
}

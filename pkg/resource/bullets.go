package resource

import (
	"fmt"
	"strings"
)

// Bulleted lists items one to a line, and counts those beyond what anyone would read.
func Bulleted(items []string) string {
	const most = 50
	return "- " + strings.Join(Abridge(items, most), "\n- ")
}

// Abridge replaces the items past the limit by their number.
func Abridge(items []string, limit int) []string {
	if len(items) <= limit {
		return items
	}
	return append(items[:limit:limit], fmt.Sprintf("and %d more", len(items)-limit))
}

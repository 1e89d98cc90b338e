package harness

import (
	"net/http"
	"strconv"
	"strings"
)

// Match selects requests.
type Match func(Request) bool

// Writes matches every request that is not a GET, dry runs and access reviews included.
func Writes(r Request) bool { return r.Method != http.MethodGet }

// Watches matches watches.
func Watches(r Request) bool {
	watch, _ := strconv.ParseBool(r.Query.Get("watch"))
	return watch
}

// Reads matches requests that are neither writes nor watches.
func Reads(r Request) bool { return !Writes(r) && !Watches(r) }

// LaterPages matches lists that carry a continue token.
func LaterPages(r Request) bool { return r.Query.Get("continue") != "" }

// NoRevisions leaves out what a run sends to keep its revision: the requests for those Secrets, and
// the review that names the user.
func NoRevisions(r Request) bool {
	forRevision := strings.Contains(r.Path, "/secrets") && strings.Contains(r.Path+r.Body, revisionPrefix)
	return !forRevision && !strings.HasSuffix(r.Path, "/selfsubjectreviews")
}

// revisionPrefix begins the names of the Secrets that hold an app's revisions.
const revisionPrefix = "davit-revisions-"

// Method matches an HTTP method.
func Method(method string) Match { return func(r Request) bool { return r.Method == method } }

// Path matches paths that contain the text.
func Path(text string) Match { return func(r Request) bool { return strings.Contains(r.Path, text) } }

// Nth matches only the n-th request, counting from 1, that the matches before it let through.
func Nth(n int) Match {
	seen := 0
	return func(Request) bool { seen++; return seen == n }
}

// First matches the first n requests that the matches before it let through.
func First(n int) Match {
	seen := 0
	return func(Request) bool { seen++; return seen <= n }
}

func matchAll(matches []Match, r Request) bool {
	for _, match := range matches {
		if !match(r) {
			return false
		}
	}
	return true
}

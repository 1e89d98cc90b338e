package revision

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Source is where a revision's manifests came from, as far as that is known.
type Source struct {
	Commit string `json:"commit"`
	// Dirty says that the manifests had changes which were not committed.
	Dirty bool `json:"dirty"`
	// Pipeline is the URL of the CI run.
	Pipeline string `json:"pipeline"`
}

// ciSystems has, for each, the variable with the commit and the URL in terms of variables.
var ciSystems = []struct{ commit, pipeline string }{
	{"GITHUB_SHA", "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"},
	{"CI_COMMIT_SHA", "$CI_PIPELINE_URL"},
	{"BUILDKITE_COMMIT", "$BUILDKITE_BUILD_URL"},
	{"CIRCLE_SHA1", "$CIRCLE_BUILD_URL"},
	{"BUILD_SOURCEVERSION", "$SYSTEM_COLLECTIONURI$SYSTEM_TEAMPROJECTID/_build/results?buildId=$BUILD_BUILDID"},
	{"BITBUCKET_COMMIT", "$BITBUCKET_GIT_HTTP_ORIGIN/pipelines/results/$BITBUCKET_BUILD_NUMBER"},
	{"GIT_COMMIT", "$BUILD_URL"},
}

// DetectSource reads the variables of the usual CI systems or, outside CI, asks git about the first
// of the paths that is on disk.
func DetectSource(ctx context.Context, paths []string) Source {
	for _, system := range ciSystems {
		if commit := os.Getenv(system.commit); commit != "" {
			return Source{Commit: shorten(commit), Pipeline: pipelineURL(system.pipeline)}
		}
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && (info.IsDir() || info.Mode().IsRegular()) {
			return gitSource(ctx, path, info.IsDir())
		}
	}
	return Source{}
}

func pipelineURL(pattern string) string {
	complete := true
	text := os.Expand(pattern, func(name string) string {
		complete = complete && os.Getenv(name) != ""
		return os.Getenv(name)
	})
	parsed, err := url.Parse(text)
	if err != nil || !complete {
		return ""
	}
	parsed.User = nil
	return shorten(parsed.String())
}

func gitSource(ctx context.Context, path string, isFolder bool) Source {
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	folder, name := path, "."
	if !isFolder {
		folder, name = filepath.Split(path)
	}
	// One call gives the commit and the state of the manifests, and takes no lock from other uses of git.
	git := exec.CommandContext(ctx, "git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false",
		"status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--", name)
	git.Dir = folder
	output, _ := git.Output() // without git, or outside a checkout, the source is unknown
	var source Source
	for line := range strings.Lines(string(output)) {
		commit, isCommit := strings.CutPrefix(line, "# branch.oid ")
		switch {
		case isCommit && !strings.HasPrefix(commit, "("):
			source.Commit = strings.TrimSpace(commit)
		case !strings.HasPrefix(line, "#"):
			source.Dirty = source.Commit != ""
		}
	}
	return source
}

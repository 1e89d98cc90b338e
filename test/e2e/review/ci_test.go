package review

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/davit-deploy/davit/test/harness"
)

// scriptWith returns the one script of an example that holds the text.
func scriptWith(t *testing.T, h *harness.Env, file, text string) string {
	t.Helper()
	var pipeline any
	require.NoError(t, yaml.Unmarshal([]byte(readExampleFile(t, h.Repo("examples/ci/"+file))), &pipeline))
	for queue := []any{pipeline}; len(queue) > 0; queue = queue[1:] {
		switch value := queue[0].(type) {
		case string:
			if strings.Contains(value, text) {
				return value
			}
		case []any:
			queue = append(queue, value...)
		case map[string]any:
			for _, child := range value {
				queue = append(queue, child)
			}
		}
	}
	require.FailNow(t, "no script has "+text)
	return ""
}

// commentBoard stands in for the comments of a pull request, in the form of either API.
type commentBoard struct {
	mu       sync.Mutex
	comments []params
}

func (c *commentBoard) add(author int, body string) {
	login := map[int]string{1: "github-actions[bot]"}[author]
	c.comments = append(c.comments, params{"id": len(c.comments), "body": body, "author": params{"id": author}, "user": params{"login": login}})
}

func (c *commentBoard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	page, _ := strconv.Atoi(r.FormValue("page"))
	id, _ := strconv.Atoi(path.Base(r.URL.Path))
	switch {
	case r.URL.Path == "/user":
		_ = json.NewEncoder(w).Encode(params{"id": 1})
	case r.Method == http.MethodPost:
		c.add(1, r.FormValue("body"))
	case r.Method != http.MethodGet:
		c.comments[id]["body"] = r.FormValue("body")
	case page == 0: // as gh --paginate prints them
		for one := range slices.Chunk(c.comments, 1) {
			_ = json.NewEncoder(w).Encode(one)
		}
	default:
		_ = json.NewEncoder(w).Encode(c.comments[min(page-1, len(c.comments)):min(page, len(c.comments))])
	}
}

const fakeGH = `gh() {
  case $2 in
    --paginate) curl -fsS "$CI_API_V4_URL/$3" ;;
    *) curl -fsS -X "$4" "$CI_API_V4_URL/$5" --data-urlencode "body${7#body=}" ;;
  esac
}`

func needPrograms(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			t.Skip(name + " is not on PATH")
		}
	}
}

func TestCIExamplesKeepOneCommentForEachAppAndCluster(t *testing.T) {
	t.Parallel()
	needPrograms(t, "curl", "jq")
	h := harness.New(t)
	for file, prelude := range map[string]string{"github.yaml": fakeGH, "gitlab.yaml": scriptWith(t, h, "gitlab.yaml", "api() {")} {
		board := &commentBoard{}
		board.add(1, "Coverage is 90%")
		board.add(2, "<!-- davit plan: prod/shop/web -->\nquoted by a person")
		server := httptest.NewServer(board)
		for i, target := range []string{"prod web", "prod web-2", "test web", "prod web"} {
			cluster, app, _ := strings.Cut(target, " ")
			h.File("plan.md", "plan "+strconv.Itoa(i))
			h.Command("sh", "-ec", prelude+"\n"+scriptWith(t, h, file, "marker=")).
				Env("CI_API_V4_URL="+server.URL, "CLUSTER="+cluster, "APP="+app, "KAPP_NAMESPACE=shop", "GITLAB_TOKEN=none",
					"CI_PROJECT_ID=1", "CI_MERGE_REQUEST_IID=1", "GITHUB_REPOSITORY=a/b", "NUMBER=1").OK()
		}
		server.Close()

		var lastLines []string
		for _, comment := range board.comments {
			lastLines = append(lastLines, regexp.MustCompile(`.*$`).FindString(comment["body"].(string)))
		}
		assert.Equal(t, []string{"Coverage is 90%", "quoted by a person", "plan 3", "plan 1", "plan 2"}, lastLines, file)
	}
}

func TestGitLabExamplePlansTheMergedResult(t *testing.T) {
	t.Parallel()
	needPrograms(t, "git")
	h := harness.New(t)
	h.Command("sh", "-ec", `git init -q -b main origin; cd origin
commit() { touch "$1"; git add .; git -c user.name=test -c user.email=test@example.invalid commit -qm "$1"; }
commit base; git checkout -qb change; commit proposed; git checkout -q main; commit merged-meanwhile
git clone -q . ../job; cd ../job; git checkout -q --detach origin/change
`+scriptWith(t, h, "gitlab.yaml", "git fetch")+"\n"+scriptWith(t, h, "gitlab.yaml", "FETCH_HEAD")).Env("CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main").OK()

	assert.FileExists(t, filepath.Join(h.Dir, "job", "proposed"))
	assert.FileExists(t, filepath.Join(h.Dir, "job", "merged-meanwhile"))
}

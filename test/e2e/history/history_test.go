package history

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

func TestHistoryTellsWhoChangedWhat(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, []string{settings("one"), login("first-canary"), configMap("dropped")}, "-m", "First release").
		Env("GITHUB_SHA=0123456789abcdef", "GITHUB_SERVER_URL=https://ci.example.test", "GITHUB_REPOSITORY=shop/web", "GITHUB_RUN_ID=7").OK()
	deploy(h, []string{settings("two"), login("second-canary")}).OK()
	deploy(h, []string{job("migrate", "exit 1")}, "--patch").Exits(1)

	all := revisions(t, h)
	user := h.JSON(h.Kubectl("auth", "whoami", "-o", "json").OK().Stdout).String("status", "userInfo", "username")
	assert.Equal(t, []string{"1", "2", "3"}, column(all, "number"))
	assert.Equal(t, []string{user, user, user}, column(all, "user"))
	assert.Equal(t, []string{"First release", "", ""}, column(all, "message"))
	assert.Equal(t, []string{"0123456789abcdef", "", ""}, column(all, "source", "commit"))
	assert.Equal(t, "https://ci.example.test/shop/web/actions/runs/7", all[0].String("source", "pipeline"))
	assert.Equal(t, []string{"succeeded", "succeeded", "failed"}, column(all, "result"))
	assert.Equal(t, []string{"false", "false", "true"}, column(all, "partial"))
	assert.Contains(t, all[2].String("cause"), "BackoffLimitExceeded")

	rows := strings.Split(strings.TrimSpace(h.Davit("history", "-a", "app").OK().Stdout), "\n")
	require.Len(t, rows, 3)
	assert.Contains(t, rows[1], "update configmap/settings; update secret/login; delete configmap/dropped")
	assert.Contains(t, rows[2], "partial; create job/migrate")

	difference := h.Davit("history", "-a", "app", "2").OK().Stdout
	assert.Regexp(t, `-\s+value: one\n\+\s+value: two`, difference)
	assert.Contains(t, difference, "delete configmap/dropped")
	assert.Regexp(t, `Masked values changed in secret/login .*: stringData.password`, difference)
	patched := h.Davit("history", "-a", "app", "3").OK().Stdout
	assert.Equal(t, 1, strings.Count(patched, "@@\n"), "a patch differs only by what it held:\n%s", patched)

	manifests := h.Davit("history", "-a", "app", "1", "-o", "yaml").OK().Stdout
	assert.Contains(t, manifests, "value: one")
	assert.NotContains(t, manifests+difference+storedText(t, h), "canary")
	h.Davit("deploy", "-a", "app", "-y", "-f", "-").Stdin(manifests).Exits(1)
	assert.Equal(t, "second-canary", password(t, h), "a placeholder is never deployed")
	assert.Contains(t, h.Davit("history", "-a", "app", "9").Exits(1).Stderr, "There is no revision 9 (stored: 1, 2, 3")
}

func decoded(t *testing.T, text string) []byte {
	t.Helper()
	plain, err := base64.StdEncoding.DecodeString(text)
	require.NoError(t, err)
	return plain
}

func password(t *testing.T, h *harness.Env) string {
	t.Helper()
	return string(decoded(t, h.Get("secret/login").String("data", "password")))
}

// storedText returns all that the revisions' Secrets hold, unpacked.
func storedText(t *testing.T, h *harness.Env) string {
	t.Helper()
	var text bytes.Buffer
	for _, secret := range storedSecrets(h, h.Namespace) {
		for key := range secret.Field("data").(map[string]any) {
			reader, err := gzip.NewReader(bytes.NewReader(decoded(t, secret.String("data", key))))
			require.NoError(t, err)
			_, err = io.Copy(&text, reader)
			require.NoError(t, err)
		}
	}
	return text.String()
}

func TestTheCommitComesFromTheCheckout(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	git := func(args ...string) string {
		return strings.TrimSpace(h.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.test"}, args...)...).OK().Stdout)
	}
	path := h.File("config/app.yaml", settings("one"))
	git("init", "--quiet")
	git("add", "config")
	git("commit", "--quiet", "--message", "First")
	h.Davit("deploy", "-a", "app", "-y", "-f", filepath.Dir(path)).OK()
	h.Davit("deploy", "-a", "app", "-y", "-f", h.File("config/app.yaml", settings("two"))).OK()

	all := revisions(t, h)
	commit := git("rev-parse", "HEAD")
	assert.Equal(t, []string{commit, commit}, column(all, "source", "commit"))
	assert.Equal(t, []string{"false", "true"}, column(all, "source", "dirty"))
}

func TestANewMaskRuleReachesOlderRevisions(t *testing.T) {
	t.Parallel()
	const rule = `{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, diffMaskRules: [{path: [data, value], resourceMatchers: [{allMatcher: {}}]}]}`
	for _, value := range []string{"first-canary", "second-canary"} {
		h := harness.New(t)
		deploy(h, []string{settings("first-canary")}).OK()
		require.Contains(t, storedText(t, h), "first-canary")
		deploy(h, []string{settings(value), rule}).OK()
		assert.NotContains(t, storedText(t, h), "canary")
	}
}

func TestRevisionsAreKeptBesideTheRecord(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	var large strings.Builder
	for i := range 3000 {
		fmt.Fprint(&large, i*i, " ")
	}
	release := func(n int) []string {
		return []string{settings(fmt.Sprint(n)), `{apiVersion: v1, kind: ConfigMap, metadata: {name: large}, data: {text: "` + large.String() + `"}}`}
	}
	room := func() (bytes int) {
		for _, secret := range storedSecrets(h, h.Namespace) {
			bytes += len(secret.String("data"))
		}
		return bytes
	}
	deploy(h, release(1)).OK()
	roomOfOne := room()
	for n := 2; n <= 20; n++ {
		deploy(h, release(n)).OK()
	}
	assert.Less(t, room(), 2*roomOfOne)
	assert.Equal(t, strings.Fields("11 12 13 14 15 16 17 18 19 20"), column(revisions(t, h), "number"))
	for _, secret := range storedSecrets(h, h.Namespace) {
		assert.Equal(t, uid(h, "configmap/app"), secret.String("metadata", "ownerReferences", "0", "uid"))
		assert.Nil(t, secret.Field("metadata", "labels", "kapp.k14s.io/app"))
	}

	p := h.Proxy()
	deploy(p.Env, release(20)).OK()
	assert.Empty(t, p.Requests(harness.Path("/secrets")), "a no-op neither reads nor writes them")
	assert.Empty(t, p.Requests(harness.Writes))

	deploy(h, release(21), "--app-changes-max-to-keep=2").OK()
	assert.Equal(t, []string{"20", "21"}, column(revisions(t, h), "number"))

	elsewhere := h.NewNamespace()
	h.Davit("rename", "-a", "app", "--new-name", "moved", "--new-namespace", elsewhere, "-y").OK()
	assert.Empty(t, storedSecrets(h, h.Namespace))
	h.Davit("deploy", "-a", "again", "--prev-app", "moved", "--app-namespace", elsewhere, "-y", "-f", h.Manifest(release(21)...)).OK()
	h.Davit("rollback", "-a", "again", "-n", elsewhere, "-y").OK()
	assert.Equal(t, "20", h.Get("configmap/settings").String("data", "value"))

	h.Davit("delete", "-a", "again", "-n", elsewhere, "-y").OK()
	assert.Empty(t, storedSecrets(h, elsewhere))
}

func TestADeployerWhoMayNotWriteSecretsGetsANotice(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	limited := h.As(harness.Rule{Verbs: "get,list,create,update,delete", Resources: "configmaps"})
	assert.Contains(t, deploy(limited, []string{settings("one")}).OK().Stdout, "No revision was stored")

	deploy(h, []string{settings("two")}).OK()
	assert.Equal(t, []string{"true", "false"}, column(revisions(t, h), "reconstructed"))
	rollback(h).OK()
	assert.Equal(t, "one", h.Get("configmap/settings").String("data", "value"))
	assert.NotContains(t, limited.Davit("delete", "-a", "app", "-y").OK().Stdout, "revision")
}

func TestHistoryMarksADeleteThatLeftTheApp(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, []string{settings("one"), `{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [example.test/hold]}}`}).OK()
	h.Davit("delete", "-a", "app", "-y", "--filter-name=settings").OK()
	h.Davit("delete", "-a", "app", "-y", "--wait-timeout=1s").Exits(1)

	assert.Equal(t, []string{"", "true", "true"}, column(revisions(t, h), "delete"))
	assert.Contains(t, h.Davit("history", "-a", "app", "3").OK().Stdout, "Revision 3 (failed, delete)")
}

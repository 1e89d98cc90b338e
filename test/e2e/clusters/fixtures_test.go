package clusters

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
	"github.com/davit-deploy/davit/test/sandbox"
)

var update = flag.Bool("update", false, "have $PEER_KAPP write the fixtures in testdata again")

// fixture is an app that kapp deployed twice: from testdata/NAME.yaml with another log level, and then
// from the file as it is. testdata/NAME-by-kapp has the objects that kapp left in the namespace NAME.
type fixture struct {
	*harness.Env
	t    *testing.T
	name string
}

func (f fixture) folder() string { return "testdata/" + f.name + "-by-kapp" }
func (f fixture) input() string  { return f.Repo("test/e2e/clusters/testdata/" + f.name + ".yaml") }

// args returns a command line for the app.
func (f fixture) args(words ...string) []string { return append(words, "-a", f.name, "-n", f.name) }

func (f fixture) deployTwice(program func(...string) *harness.Command) {
	earlier := f.Manifest(strings.Replace(read(f.t, f.input()), "level: info", "level: debug", 1))
	program(f.args("deploy", "-y", "-f", earlier)...).OK()
	program(f.args("deploy", "-y", "-f", f.input())...).OK()
}

// live returns the app's resources, record and history, by the names of their files.
func (f fixture) live() map[string]harness.Object {
	label := strings.TrimSpace(f.Davit(f.args("label")...).OK().Stdout)
	const kinds = "all,configmaps,secrets,serviceaccounts,persistentvolumeclaims,clusterroles,customresourcedefinitions"
	objects := map[string]harness.Object{}
	add := func(kinds, selector string) {
		items, _ := f.Get("-n", f.name, kinds, "-l", selector).Field("items").([]any)
		for _, item := range items {
			obj := harness.Object(item.(map[string]any))
			if obj.Field("metadata", "ownerReferences") == nil {
				objects[strings.ToLower(obj.String("kind"))+"-"+obj.String("metadata", "name")+".json"] = obj
			}
		}
	}
	add(strings.Join(append(f.customKinds(label), kinds), ","), label)
	add("configmaps", "kapp.k14s.io/is-app")
	add("configmaps", "kapp.k14s.io/is-app-change")
	return objects
}

func (f fixture) customKinds(label string) []string {
	return strings.Fields(f.Kubectl("get", "customresourcedefinitions", "-l", label, "-o", "jsonpath={.items[*].metadata.name}").OK().Stdout)
}

// record writes the fixture's files, and deletes the app again.
func (f fixture) record() {
	f.deployTwice(f.PeerKapp)
	require.NoError(f.t, os.RemoveAll(f.folder()))
	require.NoError(f.t, os.Mkdir(f.folder(), 0o755))
	for file, obj := range f.live() {
		delete(obj, "status")
		require.NoError(f.t, os.WriteFile(filepath.Join(f.folder(), file), []byte(obj.String()+"\n"), 0o644))
	}
	f.PeerKapp(f.args("delete", "-y")...).OK()
}

// stored returns the fixture's objects by the names of their files.
func (f fixture) stored() map[string]harness.Object {
	files, err := os.ReadDir(f.folder())
	require.NoError(f.t, err)
	objects := map[string]harness.Object{}
	for _, file := range files {
		objects[file.Name()] = f.JSON(read(f.t, f.folder(), file.Name()))
	}
	return objects
}

// restore creates the fixture's objects, without what their first cluster gave them.
func (f fixture) restore() {
	var custom []harness.Object
	for _, obj := range f.stored() {
		if strings.Contains(obj.String("apiVersion"), ".example.test/") {
			custom = append(custom, obj)
		} else {
			f.create(obj)
		}
	}
	for _, obj := range custom {
		f.create(obj)
	}
}

func (f fixture) create(obj harness.Object) {
	drop := func(parent any, keys ...string) {
		entries, _ := parent.(map[string]any)
		for _, key := range keys {
			delete(entries, key)
		}
	}
	drop(obj.Field("metadata"), "uid", "resourceVersion")
	drop(obj.Field("spec"), "clusterIP", "clusterIPs", "nodeName")
	drop(obj.Field("spec", "ports", "0"), "nodePort")
	if obj.String("kind") == "Job" && obj.String("spec", "manualSelector") != "true" {
		drop(obj.Field("spec"), "selector")
		drop(obj.Field("spec", "template", "metadata", "labels"), "controller-uid", "batch.kubernetes.io/controller-uid")
	}
	path := "/apis/" + obj.String("apiVersion")
	if obj.String("apiVersion") == "v1" {
		path = "/api/v1"
	}
	if obj.Field("metadata", "namespace") != nil {
		path += "/namespaces/" + f.name
	}
	path += "/" + strings.ToLower(obj.String("kind")) + "s?fieldManager=kapp"
	f.Eventually(path+" takes an object", func() bool {
		_, err := f.Cluster.Do(f.t.Context(), http.MethodPost, path, obj.String())
		require.True(f.t, err == nil || strings.Contains(err.Error(), "404"), err) // a new kind is served a moment later
		return err == nil
	})
}

func TestHandoverFromFixtures(t *testing.T) {
	t.Parallel()
	// These objects have random values from the server, which go into their fingerprints.
	for name, random := range map[string][]string{
		"blog": {"job-migrate.json", "pod-shell.json", "service-replaced.json"},
		"shop": nil,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := fixture{Env: harness.New(t), t: t, name: name}
			require.NoError(t, f.Cluster.CreateNamespace(t.Context(), name))
			if *update {
				f.record()
			}
			f.checkTakingOver()
			f.checkStoringWhatKappStores(random)
		})
	}
}

// checkTakingOver goes from kapp to davit, and ends by deleting the app.
func (f fixture) checkTakingOver() {
	f.restore()
	f.Kubectl("rollout", "status", "-n", f.name, "deployments,statefulsets").OK()
	f.Eventually("the app is ready", func() bool {
		return !slices.Contains(column(rows(f.t, f.Env, f.args("inspect", "--filter-kind", "Job,Pod")...), "reconcile_state"), "ongoing")
	})
	history := func() []map[string]string { return rows(f.t, f.Env, f.args("app-change", "ls")...) }
	before := history()
	require.Len(f.t, before, 2)
	resources, _ := inventory(f.Env, f.args()...).Field("resources").([]any)
	listed := rows(f.t, f.Env, "ls", "-n", f.name, "-o", "wide", "--uses-namespace", f.name)
	assert.Equal(f.t, []string{fmt.Sprint(len(resources))}, column(listed, "resources"))

	p := f.Proxy()
	preview(p.Env, f.input(), f.args()...).Exits(2)
	deploy(p.Env, f.input(), f.args()...).OK()
	assert.Empty(f.t, p.Requests(harness.Writes))
	assert.Contains(f.t, f.Davit(f.args("status")...).OK().Stdout, "by kapp")

	f.Kubectl("set", "image", "-n", f.name, "deployments", "--all", "*=example.test/edited").OK()
	assert.Contains(f.t, f.Davit(f.args("status")...).Exits(3).Stdout, "image was changed by kubectl-set")
	assert.Contains(f.t, deploy(f.Env, f.input(), f.args()...).OK().Stdout, "0 create, 0 delete, 1 update")
	assert.Equal(f.t, before, history()[1:])
	f.checkRollingBackToKapp()
	f.Davit(f.args("delete", "-y")...).OK()
	assert.Empty(f.t, f.Names("-n", f.name, "configmaps,secrets,deployments", "--field-selector", "metadata.name!=kube-root-ca.crt"))
}

// checkRollingBackToKapp goes back to what kapp's resources had recorded.
func (f fixture) checkRollingBackToKapp() {
	deploy(f.Env, f.Manifest(strings.Replace(read(f.t, f.input()), "level: info", "level: trace", 1)), f.args()...).OK()
	assert.Contains(f.t, f.Davit(f.args("rollback", "--to", "1", "-y")...).OK().Stdout, "deployed by kapp")
	preview(f.Env, f.input(), f.args()...).Exits(2)
}

// checkStoringWhatKappStores goes from davit to kapp: under the same label, the same two deploys
// must leave what kapp reads just as kapp itself left it.
func (f fixture) checkStoringWhatKappStores(random []string) {
	byKapp := f.stored()
	recordFile := "configmap-" + f.name + ".json"
	kappsRecord := f.JSON(byKapp[recordFile].String("data", "spec"))
	emptyApp := f.stored()[recordFile]
	emptyApp["data"] = map[string]any{"spec": fmt.Sprintf(`{"labelKey":"kapp.k14s.io/app","labelValue":%q,"usedGKs":[]}`, kappsRecord.String("labelValue"))}
	f.create(emptyApp)
	f.deployTwice(f.Davit)
	byDavit := f.live()

	require.Len(f.t, byDavit, len(byKapp))
	davitsRecord := f.JSON(byDavit[recordFile].String("data", "spec"))
	for _, field := range []string{"labelKey", "labelValue", "usedGVs", "usedGKs", "lastChange successful", "lastChange description", "lastChange namespaces"} {
		assert.Equal(f.t, kappsRecord.String(strings.Fields(field)...), davitsRecord.String(strings.Fields(field)...), field)
	}
	for file, want := range byKapp {
		if strings.Contains(file, "-change-") {
			file = "configmap-" + davitsRecord.String("lastChangeName") + ".json" // the names are random
		}
		got := byDavit[file]
		require.NotNil(f.t, got, file)
		assert.Equal(f.t, want.String("metadata", "labels"), got.String("metadata", "labels"), file)
		assert.Equal(f.t, kappAnnotation(want, "identity"), kappAnnotation(got, "identity"), file)
		if want.String("kind") == "Secret" || kappAnnotation(want, "original") == "" {
			continue // davit stores no masked value, and a record has no input
		}
		assert.JSONEq(f.t, kappAnnotation(want, "original"), kappAnnotation(got, "original"), file)
		// A fingerprint covers the server's defaults, so it holds for the release that made the fixture.
		if harmedByAnUpdate(want) && !slices.Contains(random, file) && f.Cluster.Kubernetes.String() == sandbox.DefaultKubernetes {
			assert.Equal(f.t, kappAnnotation(want, "original-diff-md5"), kappAnnotation(got, "original-diff-md5"), file)
		}
	}
}

func kappAnnotation(obj harness.Object, name string) string {
	return obj.String("metadata", "annotations", "kapp.k14s.io/"+name)
}

// harmedByAnUpdate reports whether kapp would fail on the object, or replace it, without its own fingerprint.
func harmedByAnUpdate(obj harness.Object) bool {
	return obj.String("kind") == "Job" || obj.String("kind") == "Pod" || kappAnnotation(obj, "update-strategy") == "always-replace"
}

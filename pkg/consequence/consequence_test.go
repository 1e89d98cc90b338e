package consequence_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/consequence"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sample"
)

var apiVersions = map[string]string{
	"Deployment": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1", "ReplicaSet": "apps/v1", "Job": "batch/v1", "CronJob": "batch/v1",
	"Role": "rbac.authorization.k8s.io/v1", "ClusterRole": "rbac.authorization.k8s.io/v1", "RoleBinding": "rbac.authorization.k8s.io/v1",
	"Ingress": "networking.k8s.io/v1", "NetworkPolicy": "networking.k8s.io/v1", "HTTPRoute": "gateway.networking.k8s.io/v1",
	"CustomResourceDefinition": "apiextensions.k8s.io/v1", "Database": "example.com/v1", "HorizontalPodAutoscaler": "autoscaling/v2",
	"Service": "v1", "ConfigMap": "v1", "Secret": "v1", "Namespace": "v1", "Pod": "v1", "PersistentVolumeClaim": "v1",
}

func object(t *testing.T, kind, name, fields string) *resource.Object {
	t.Helper()
	if fields == "" {
		return nil
	}
	obj := sample.Object(t, fmt.Sprintf("{apiVersion: %s, kind: %s, %s}", apiVersions[kind], kind, fields))
	return obj.With(name, "metadata", "name").With("shop", "metadata", "namespace")
}

func change(t *testing.T, kind, name, before, after string) consequence.Change {
	t.Helper()
	c := consequence.Change{Action: consequence.Update, Before: object(t, kind, name, before), After: object(t, kind, name, after)}
	c.Live = c.Before
	c.Ref = resource.Ref{APIVersion: apiVersions[kind], Kind: kind, Name: name, Namespace: "shop"}
	if before == "" {
		c.Action = consequence.Create
	} else if after == "" {
		c.Action = consequence.Delete
	}
	return c
}

func effects(t *testing.T, unchanged []*resource.Object, changes ...consequence.Change) []consequence.Effects {
	t.Helper()
	all, err := consequence.Of(consequence.Plan{Changes: changes, Unchanged: func(kind resource.GroupKind) []*resource.Object {
		return slices.DeleteFunc(slices.Clone(unchanged), func(obj *resource.Object) bool { return obj.GroupKind() != kind })
	}})
	require.NoError(t, err)
	return all
}

func texts(all []consequence.Effects) []string {
	var texts []string
	for _, line := range consequence.Lines(all, "shop") {
		details := consequence.FullTexts(line.Details)
		words := slices.Concat([]string{line.Sign, line.Subject}, line.Phrases(details), []string{line.Outcome})
		texts = append(texts, strings.TrimSpace(strings.Join(words, " ")))
	}
	return texts
}

func workload(spec, container string) string {
	return fmt.Sprintf("spec: {%s template: {spec: {containers: [{name: web, %s}]}}}", spec, container)
}

func rules(text string) string { return "rules: [" + text + "]" }

func crd(versions ...string) string {
	return "spec: {versions: [" + strings.Join(versions, ", ") + "]}"
}

func version(name, flags, properties string) string {
	return fmt.Sprintf("{name: %s, %s, schema: {openAPIV3Schema: {properties: {spec: {%s}}}}}", name, flags, properties)
}

func TestWords(t *testing.T) {
	const one, two = `image: "r/web:1"`, `image: "r/web:2"`
	const stored = "served: true, storage: true"
	for _, test := range []struct{ kind, before, after, want string }{
		{"Deployment", workload("replicas: 3,", one), workload("replicas: 3,", two), "image 1 -> 2 restarts 3 Pods"},
		{"Deployment", workload("replicas: 3,", one), workload("replicas: 2,", two), "image 1 -> 2; replicas 3 -> 2 restarts 2 Pods, stops 1 Pod"},
		{"Deployment", workload("replicas: 3,", one), workload("replicas: 5,", one), "replicas 3 -> 5"},
		{"Deployment", workload("replicas: 3,", one), workload("replicas: 0,", one), "replicas 3 -> 0 stops 3 Pods, with downtime (scaled to zero)"},
		{"Deployment", workload("replicas: 0,", one), workload("replicas: 0,", `image: "s/web:1"`), "image r/web:1 -> s/web:1"},
		{"Deployment", workload("strategy: {type: Recreate},", one), workload("strategy: {type: Recreate},", two), "image 1 -> 2 restarts 1 Pod, with downtime (Recreate)"},
		{"Deployment", workload("paused: true,", one), workload("paused: true,", two), "image 1 -> 2 paused: Pods keep the old template"},
		{"Deployment", workload("", one), workload("", one+", env: [{name: MODE, value: fast}]"), "+containers[web].env[MODE] fast restarts 1 Pod"},
		{"Deployment", workload("", `args: ["--run=r/job:1"]`), workload("", `args: ["--run=r/job:2"]`), "image job 1 -> 2 restarts 1 Pod"},
		{
			"Deployment", workload("", "resources: {limits: {memory: 1Gi}}"), workload("", "resources: {limits: {memory: 2Gi}, requests: {cpu: 1}}"),
			"web memory limit 1Gi -> 2Gi; web cpu request 1 restarts 1 Pod",
		},
		{"StatefulSet", workload("", one), workload("", two), "image 1 -> 2 restarts 1 Pod, with downtime (its only replica)"},
		{"ReplicaSet", workload("", one), workload("", two), "image 1 -> 2 Pods keep the old template until they are deleted"},
		{"CronJob", "spec: {jobTemplate: {" + workload("", one) + "}}", "spec: {jobTemplate: {" + workload("", two) + "}}", "image 1 -> 2"},
		{"Deployment", "spec: masked-1", "spec: masked-2", "spec masked-1 -> masked-2 may restart Pods"},
		{"Database", "spec: {" + one + "}", "spec: {" + two + "}", "image 1 -> 2 may restart Pods"},
		{
			"DaemonSet", "", workload("", one+", securityContext: {privileged: true, capabilities: {add: [NET_ADMIN]}}, ports: [{hostPort: 53, protocol: UDP}]"),
			"image r/web:1; reachable from outside: host port 53/UDP; privileged: web is a privileged container, web has NET_ADMIN",
		},
		{
			"Job", workload("", "securityContext: {runAsNonRoot: true}"), workload("", "securityContext: {runAsNonRoot: false}"),
			"privileged: web loses runAsNonRoot; containers[web].securityContext.runAsNonRoot true -> false",
		},
		{
			"Role", rules(`{apiGroups: [""], resources: [pods, endpoints], verbs: [list, get]}`),
			rules(`{apiGroups: [d], resources: [slices], verbs: [delete, create]}, {apiGroups: [""], resources: [pods], verbs: [get, list]}`),
			"may now create, delete slices; may no longer get, list endpoints",
		},
		{"Role", rules(`{apiGroups: [""], resources: [pods], verbs: ["*"]}`), rules(`{apiGroups: [""], resources: [pods], verbs: [get]}`), "may no longer do anything (*) to pods"},
		{
			"Role", rules(`{apiGroups: [""], resources: [secrets], resourceNames: [a], verbs: [get]}`), rules(`{apiGroups: [""], resources: [secrets], verbs: [get]}`),
			"may now get secrets",
		},
		{"ClusterRole", "", rules(`{apiGroups: ["*"], resources: ["*"], verbs: [get]}, {nonResourceURLs: [/metrics], verbs: [get]}`), "may now get every resource (*), /metrics"},
		{
			"ClusterRole", "rules: []", `rules: [], metadata: {labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}}`,
			`privileged: adds its permissions to clusterrole/view; +labels["rbac.authorization.k8s.io/aggregate-to-view"] true`,
		},
		{"RoleBinding", "", "roleRef: {kind: ClusterRole, name: admin}, subjects: [{kind: ServiceAccount, name: ci}]", "gives clusterrole/admin to serviceaccount/shop/ci"},
		{
			"Service", "spec: {ports: [{port: 80}]}", "spec: {type: LoadBalancer, ports: [{port: 80}]}",
			"reachable from outside: port 80 through a load balancer; +type LoadBalancer",
		},
		{"Ingress", "", "spec: {rules: [{host: a.example, http: {paths: [{path: /admin}]}}]}", "reachable from outside: a.example/admin"},
		{"HTTPRoute", "", "spec: {hostnames: [a.example], parentRefs: [{name: edge}], rules: [{}]}", "reachable from outside: a.example through edge"},
		{"NetworkPolicy", "spec: {podSelector: {}}", "", "deleted; reachable from outside: the Pods that this policy shielded"},
		{
			"Namespace", "metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}", "metadata: {labels: {}}",
			`privileged: Pod Security level restricted -> privileged`,
		},
		{
			"CustomResourceDefinition",
			crd(version("v1", stored, "description: a, properties: {old: {type: string}, size: {type: string}, description: {type: string}}")),
			crd(version("v1", stored, "description: b, required: [size], properties: {new: {properties: {deep: {}}}, size: {type: integer}}")),
			"removes spec.description, spec.old; now requires spec.size; 1 field redefined; 1 description; +spec.new",
		},
		{
			"CustomResourceDefinition", crd(version("v0", "served: true", ""), version("v1", stored, "")),
			crd(version("v1", "served: false, storage: false", ""), version("v2", stored, "")),
			"adds version v2; removes version v0; stops serving v1; stores v2",
		},
	} {
		lines := texts(effects(t, nil, change(t, test.kind, "a", test.before, test.after)))
		_, text, _ := strings.Cut(lines[0], "/a ")
		assert.Equal(t, test.want, text)
	}
}

func TestTheSameChangeIsOneLineAndTheGravestLeads(t *testing.T) {
	var changes []consequence.Change
	for i := range 10 {
		name := fmt.Sprint("n", i)
		changes = append(changes,
			change(t, []string{"Service", "Secret"}[i%2], name, "metadata: {labels: {version: a}}", "metadata: {labels: {version: "+name+"}}"),
			change(t, "ConfigMap", name, fmt.Sprintf(`data: {%s: "a\nb"}`, name), fmt.Sprintf(`data: {%s: "a\nc"}`, name)),
			change(t, "Deployment", name, workload("replicas: 2,", "image: web:1"), workload("replicas: 2,", "image: web:2")))
	}
	secret := change(t, "Secret", "old", "data: {}", "")
	secret.DestroysData = true
	all := effects(t, nil, append(changes, change(t, "ConfigMap", "old", "data: {}", ""), secret)...)

	assert.Equal(t, []string{
		"- secret/old deleted",
		"- configmap/old deleted",
		"~ 10 deployments image 1 -> 2 restarts 20 Pods",
		"~ 10 configmaps 10 texts in data (+10 -10 lines)",
		"~ 10 resources only the label version",
	}, texts(all))
	assert.Equal(t, []string{"Destroys 2 resources.", "Restarts 20 Pods of 10 workloads."}, consequence.Headline(all))
}

func TestABindingGivesThePermissionsOfTheAppsRole(t *testing.T) {
	reader := object(t, "Role", "reader", rules(`{apiGroups: [""], resources: [secrets], verbs: [get]}`))
	binding := func(user string) string {
		return "roleRef: {kind: Role, name: reader}, subjects: [{kind: User, name: " + user + "}]"
	}

	assert.Equal(t, []string{"~ rolebinding/a gives role/reader to user/new: get secrets; takes role/reader from user/old: get secrets"},
		texts(effects(t, []*resource.Object{reader}, change(t, "RoleBinding", "a", binding("old"), binding("new")))))
}

func TestStalePodsReadAChangedKeyAndDoNotRestart(t *testing.T) {
	pod := func(container, volume string) string {
		return "spec: {template: {spec: {volumes: [{name: v, " + volume + "}], containers: [{name: web, " + container + "}]}}}"
	}
	const all, whole = "envFrom: [{configMapRef: {name: settings}}]", "configMap: {name: settings}"
	var unchanged []*resource.Object
	for name, text := range map[string]string{
		"all":         pod(all, ""),
		"key":         pod("env: [{valueFrom: {configMapKeyRef: {name: settings, key: level}}}]", ""),
		"other-key":   pod("env: [{valueFrom: {configMapKeyRef: {name: settings, key: other}}}]", ""),
		"secret":      pod("envFrom: [{secretRef: {name: settings}}]", ""),
		"file":        pod("volumeMounts: [{name: v, subPath: level}]", whole),
		"other-file":  pod("volumeMounts: [{name: v, subPath: other}]", whole),
		"projected":   pod("volumeMounts: [{name: v}]", "projected: {sources: [{"+whole+"}]}"),
		"other-items": pod("volumeMounts: [{name: v}]", "configMap: {name: settings, items: [{key: other, path: level}]}"),
		"unmounted":   pod("", whole),
		"no-pods":     workload("replicas: 0,", all),
	} {
		unchanged = append(unchanged, object(t, "Deployment", name, text))
	}
	settings := change(t, "ConfigMap", "settings", "data: {level: a}", "data: {level: b}")
	settings.DataKeys = []string{"level"}
	const partition = "replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}},"

	readers := effects(t, unchanged, settings,
		change(t, "Deployment", "rolled", workload("", all), workload("", all+", image: new")),
		change(t, "StatefulSet", "partly", workload(partition, all), workload(partition, all+", image: new")))[0].Stale

	assert.Equal(t, "not restarted, so left on the old values: 1 Pod of deployment/all, 1 Pod of deployment/file, 1 Pod of deployment/key, "+
		"2 Pods of statefulset/partly; not restarted, so only the mounted files change: 1 Pod of deployment/projected", consequence.StaleText(readers))
}

// Objects reach the model before any server has validated them.
func TestAnyShapeIsWorded(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	places := [][]string{
		{"spec"}, {"rules"}, {"subjects"}, {"roleRef"}, {"data"}, {"metadata", "labels"}, {"spec", "versions"}, {"spec", "ports"}, {"spec", "ingress"},
		{"spec", "replicas"}, {"spec", "image"}, {"spec", "template", "spec", "containers"}, {"spec", "strategy", "rollingUpdate", "maxUnavailable"},
	}
	kinds := resource.SortedKeys(apiVersions)
	for range 3000 {
		c := change(t, kinds[random.IntN(len(kinds))], "a", "x: 1", "x: 2")
		place := places[random.IntN(len(places))]
		c.Before = c.Before.With(sample.Tree(random, 4)["a"], place...)
		c.After = c.After.With(sample.Tree(random, 4)["a"], place...)
		require.Len(t, texts(effects(t, nil, c)), 1)
	}
}

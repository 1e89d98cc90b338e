package consequence_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/consequence"
	"github.com/davit-deploy/davit/pkg/resource"
)

func TestRollingUpdateDowntime(t *testing.T) {
	for _, test := range []struct {
		replicas      int
		limits, wants string
	}{
		{1, "maxSurge: 0, maxUnavailable: 25%", "its only replica, and maxSurge 0"},
		{1, "maxSurge: 0%", "its only replica, and maxSurge 0%"},
		{1, "maxSurge: 1%, maxUnavailable: 25%", ""},
		{1, "", ""},
		{2, "maxSurge: 0, maxUnavailable: 25%", ""},
		{2, "maxUnavailable: 60%", ""},
		{2, "maxUnavailable: 2", "maxUnavailable 2"},
	} {
		spec := fmt.Sprintf("replicas: %d, strategy: {rollingUpdate: {%s}},", test.replicas, test.limits)
		assert.Equal(t, test.wants, consequence.DowntimeOf(change(t, "Deployment", "a", workload(spec, "image: a"), workload(spec, "image: b"))), test)
	}
}

func TestWhatIsOpenedUp(t *testing.T) {
	pod := func(fields string) string { return "spec: {" + fields + "containers: [{name: web}]}" }
	mount := func(readOnly bool) string {
		return fmt.Sprintf("spec: {volumes: [{name: v, hostPath: {path: /etc}}], containers: [{name: web, volumeMounts: [{name: v, readOnly: %t}]}]}", readOnly)
	}
	block := func(except string) string {
		return "spec: {ingress: [{from: [{ipBlock: {cidr: 0.0.0.0/0, except: [" + except + "]}}]}]}"
	}
	selector := func(text string) string { return "spec: {podSelector: {" + text + "}}" }
	site := func(fields string) string { return "spec: {" + fields + "rules: [{host: a.example}]}" }
	for _, test := range []struct{ kind, before, after, want string }{
		{"Pod", pod("securityContext: {runAsUser: 1000},"), pod(""), "web loses runAsUser=1000 and may run as root"},
		{"Pod", pod("securityContext: {runAsUser: 1000},"), pod("securityContext: {runAsNonRoot: true},"), ""},
		{"Pod", pod("automountServiceAccountToken: false,"), pod(""), "no longer withholds the service account's token"},
		{"Pod", mount(true), mount(false), "hostPath /etc becomes writable"},
		{"Pod", mount(false), mount(true), ""},
		{"NetworkPolicy", block("10.0.0.0/8"), block(""), "every port for 10.0.0.0/8"},
		{"NetworkPolicy", block(""), block("10.0.0.0/8"), ""},
		{"NetworkPolicy", "", block("10.0.0.0/8"), "every port for 0.0.0.0/0 except 10.0.0.0/8"},
		{"NetworkPolicy", selector(""), selector("matchLabels: {a: b}"), "the Pods that this policy no longer selects"},
		{"NetworkPolicy", selector("matchLabels: {a: b}"), selector("matchExpressions: [{key: a, operator: In, values: [b, c]}]"), ""},
		{"Ingress", site("ingressClassName: inner,"), site("ingressClassName: public,"), "through class public in place of class inner"},
		{"Ingress", site("tls: [{hosts: [a.example]}],"), site(""), "a.example without TLS"},
		{"Ingress", site("tls: [{hosts: [a.example]}],"), site(`tls: [{hosts: ["*.example"]}],`), ""},
	} {
		e := effects(t, nil, change(t, test.kind, "a", test.before, test.after))[0]
		assert.Equal(t, test.want, strings.Join(append(e.Exposed, e.Privileges...), "; "), test)
	}
}

func TestWhatPodsReadComesOrGoes(t *testing.T) {
	reads := func(reference string) string {
		return workload("", "env: [{valueFrom: {configMapKeyRef: {name: settings, "+reference+"}}}]")
	}
	unchanged := []*resource.Object{
		object(t, "Deployment", "all", workload("", "envFrom: [{configMapRef: {name: settings}}]")),
		object(t, "CronJob", "cron", "spec: {jobTemplate: {"+reads("key: a")+"}}"),
		object(t, "Deployment", "optional", reads("key: a, optional: true")),
		object(t, "Deployment", "other-key", reads("key: b")),
	}
	outcome := func(before, after string) consequence.Effects {
		settings := change(t, "ConfigMap", "settings", before, after)
		settings.DataKeys = []string{"a"}
		return effects(t, unchanged, settings,
			change(t, "Deployment", "deleted", reads("key: a"), ""), change(t, "Deployment", "weaned", reads("key: a"), workload("", "")))[0]
	}
	const stale = "not restarted, so left on the old values: 1 Pod of deployment/optional"

	deleted := outcome("data: {a: x}", "")
	assert.Equal(t, []string{"- configmap/settings deleted; still needed, so new Pods cannot start: deployment/all, cronjob/cron, deployment/other-key " + stale},
		texts([]consequence.Effects{deleted}))
	assert.Contains(t, consequence.Headline([]consequence.Effects{outcome("data: {a: x, b: x}", "data: {b: x}")}), "New Pods of cronjob/cron cannot start.")
	assert.Empty(t, outcome("data: {a: x}", "binaryData: {a: eA==}").Blocked)
	assert.Equal(t, stale, consequence.StaleText(outcome("", "data: {a: x}").Stale))
}

func TestALowerMaximumStopsPods(t *testing.T) {
	scaler := func(target string, most int) string {
		return fmt.Sprintf("spec: {scaleTargetRef: {kind: Deployment, name: %s}, maxReplicas: %d}, status: {currentReplicas: 7}", target, most)
	}
	lowered := func(target string, most int) *consequence.Pods {
		web := []*resource.Object{object(t, "Deployment", "web", workload("replicas: 5,", ""))}
		return effects(t, web, change(t, "HorizontalPodAutoscaler", "a", scaler(target, 10), scaler(target, most)))[0].Pods
	}

	assert.Equal(t, &consequence.Pods{Stopped: 3}, lowered("web", 2))
	assert.Nil(t, lowered("web", 5))
	assert.Equal(t, &consequence.Pods{Stopped: 5}, lowered("of-another-app", 2))
}

func TestLinesThatCouldMislead(t *testing.T) {
	variable := func(name, value string) string { return fmt.Sprintf("env: [{name: %s, value: %q}]", name, value) }
	digest := func(start string) string { return "image: web@sha256:" + start + strings.Repeat("0", 64-len(start)) }
	for _, test := range []struct{ before, after, want string }{
		{variable("DB", "db.example/x:5432"), variable("DB", "db.example/x:5433"), "containers[web].env[DB] db.example/x:5432 -> db.example/x:5433"},
		{variable("JOB_IMAGE", "r/job:5432"), variable("JOB_IMAGE", "r/job:5433"), "image job 5432 -> 5433"},
		{digest("a"), digest("b"), "image @sha256:a00000000000 -> @sha256:b00000000000"},
		{digest("0123456789abcd"), digest("0123456789abce"), "image @sha256:0123456789abcd -> @sha256:0123456789abce"},
		{"image: a", "image: a", "written with the values that it has already"},
	} {
		c := change(t, "Deployment", "a", workload("replicas: 0,", test.before), workload("replicas: 0,", test.after))
		assert.Equal(t, []string{"~ deployment/a " + test.want}, texts(effects(t, nil, c)))
	}
}

func TestARejectedWriteLeads(t *testing.T) {
	rejected := change(t, "Service", "web", "spec: {clusterIP: a}", "spec: {clusterIP: b}")
	rejected.Rejection = "spec.clusterIP cannot be changed"
	lost := change(t, "Secret", "old", "data: {}", "")
	lost.DestroysData = true
	all := effects(t, nil, lost, rejected)

	assert.Equal(t, []string{"! service/web will be rejected: spec.clusterIP cannot be changed; clusterIP a -> b", "- secret/old deleted"}, texts(all))
	assert.Equal(t, "This plan will be refused, because the server would reject service/web.", consequence.Refusal(all))
	assert.Empty(t, consequence.Refusal(all[:1]))
}

func TestTheClaimsOfADeletedStatefulSet(t *testing.T) {
	const templates = "volumeClaimTemplates: [{metadata: {name: data}}, {metadata: {name: logs}}],"
	for _, test := range []struct{ spec, alsoKind, alsoName, want string }{
		{templates, "Secret", "db", "deleted; its claims stay, with their data: data-db-*, logs-db-*"},
		{templates, "PersistentVolumeClaim", "logs-db-0", "deleted; its claims stay, with their data: data-db-*"},
		{templates, "Namespace", "shop", "deleted"},
		{templates + "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete},", "Secret", "db", "deleted"},
		{"", "Secret", "db", "deleted"},
	} {
		all := effects(t, nil, change(t, "StatefulSet", "db", workload(test.spec, ""), ""), change(t, test.alsoKind, test.alsoName, "spec: {}", ""))
		assert.Equal(t, []string{"- statefulset/db " + test.want + " stops 1 Pod"}, texts(all[:1]))
	}
}

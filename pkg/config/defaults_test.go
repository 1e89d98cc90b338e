package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/resource"
)

// sample makes an object from "apiVersion Kind [annotation...]". A kind that ends in "!" has no namespace.
func sample(description string) *resource.Object {
	words := strings.Fields(description)
	kind, clusterWide := strings.CutSuffix(words[1], "!")
	obj := resource.New(resource.Tree{"apiVersion": words[0], "kind": kind}, resource.Origin{}).With("x", "metadata", "name")
	if !clusterWide {
		obj = obj.With("ns", "metadata", "namespace")
	}
	for _, annotation := range words[2:] {
		obj = obj.WithAnnotation("kapp.k14s.io/"+annotation, "")
	}
	return obj
}

// describeMatching joins the descriptions of the rules that match a sample.
func describeMatching[R Matcher](rules []R, description string, describe func(R) any) string {
	var texts []string
	for _, rule := range rules {
		if rule.Matches(sample(description)) {
			texts = append(texts, fmt.Sprint(describe(rule)))
		}
	}
	return strings.ReplaceAll(strings.Join(texts, " "), "change-groups.kapp.k14s.io/", "")
}

func TestDefaultsAreAcceptedAsAUsersConfig(t *testing.T) {
	rest, cfg, err := Extract(objects(t, DefaultYAML()))
	require.NoError(t, err)
	assert.Empty(t, rest)
	assert.Len(t, cfg.RebaseRules, 2*len(Default().RebaseRules))
}

func TestDefaultOriginsAreLinesOfTheText(t *testing.T) {
	lines := strings.Split(DefaultYAML(), "\n")
	rule := Default().MaskRules[1]
	assert.Equal(t, "deploy-config", rule.Origin.File)
	assert.Equal(t, []string{"- resourceMatchers: *secrets", "  path: [stringData]"}, lines[rule.Origin.Line-1:][:2])
}

func TestDefaultLabels(t *testing.T) {
	const own, pods, selector = "metadata.labels", " spec.template.metadata.labels", "spec.selector.matchLabels"
	path := func(rule LabelRule) any { return rule.Path }
	for description, want := range map[string][2]string{
		"v1 Service":                         {own, "spec.selector"},
		"v1 Service disable-label-scoping":   {own, ""},
		"apps/v1 Deployment":                 {own + pods, selector},
		"batch/v1 Job":                       {own + pods, selector},
		"apps/v1 StatefulSet":                {own + pods + " spec.volumeClaimTemplates[*].metadata.labels", selector},
		"apps/v1beta2 StatefulSet":           {own + pods, selector},
		"batch/v1 CronJob":                   {own + " spec.jobTemplate.spec.template.metadata.labels", ""},
		"policy/v1 PodDisruptionBudget":      {own, ""},
		"policy/v1beta1 PodDisruptionBudget": {own, selector},

		"apps/v1 StatefulSet disable-default-ownership-label-rules": {own, selector},
		"apps/v1 DaemonSet disable-default-label-scoping-rules":     {own + pods, ""},
	} {
		got := [2]string{describeMatching(Default().OwnershipLabelRules, description, path), describeMatching(Default().LabelScopingRules, description, path)}
		assert.Equal(t, want, got, description)
	}
}

func TestDefaultOrder(t *testing.T) {
	const (
		afterCRDs = "[delete after deleting crds]"
		namespace = " [upsert after upserting namespaces-{namespace}]"
		forPods   = "[upsert after upserting pod-related upsert after upserting rbac upsert after upserting storage-class upsert after upserting storage]"
	)
	for description, want := range map[string][2]string{
		"apiextensions.k8s.io/v1 CustomResourceDefinition!": {"crds crds-{crd-group}-{crd-kind}", ""},
		"storage.k8s.io/v1 StorageClass!":                   {"storage-class", afterCRDs},
		"v1 Namespace!":                                     {"namespaces namespaces-{name}", afterCRDs},
		"v1 Secret":                                         {"pod-related", afterCRDs + namespace},
		"v1 PersistentVolumeClaim":                          {"storage", afterCRDs + namespace + " [upsert after upserting storage-class]"},
		"apps/v1 Deployment":                                {"", afterCRDs + namespace + " " + forPods},
		"a.io/v1 A!":                                        {"", "[upsert after upserting crds-{api-group}-{kind}] [delete before deleting crds]"},
		"a.io/v1 A disable-default-change-group-and-rules":  {"", forPods},

		"rbac.authorization.k8s.io/v1 RoleBinding disable-default-change-group-and-rules": {"rbac-role-bindings rbac", ""},
	} {
		got := [2]string{
			describeMatching(Default().ChangeGroupBindings, description, func(binding GroupBinding) any { return binding.Name }),
			describeMatching(Default().ChangeRuleBindings, description, func(binding RuleBinding) any { return binding.Rules }),
		}
		assert.Equal(t, want, got, description)
	}
}

func TestDefaultRebaseKeepsWhatControllersSet(t *testing.T) {
	for description, want := range map[string]string{
		"admissionregistration.k8s.io/v1 MutatingWebhookConfiguration!": "[new existing] [webhooks[*].clientConfig.caBundle]",

		"apps/v1 DaemonSet":    `spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]`,
		"v1 PersistentVolume!": "spec.claimRef",
		"v1 Service":           "spec.clusterIP",
	} {
		assert.Contains(t, describeMatching(Default().RebaseRules, description, func(rule RebaseRule) any { return fmt.Sprint(rule.Sources, rule.Paths) }), want)
	}
}

func TestDefaultReferencesToSecrets(t *testing.T) {
	secrets := Default().TemplateRules[1]
	require.True(t, secrets.Matches(sample("v1 Secret")))
	for description, want := range map[string]string{
		"networking.k8s.io/v1 Ingress": "spec.tls[*].secretName:true",
		"batch/v1 CronJob":             "spec.jobTemplate.spec.template.spec.volumes[*].csi.nodePublishSecretRef.name:true",
		"v1 Pod":                       "spec.containers[*].envFrom[*].secretRef.name:true",
		"apps/v1 Deployment":           "spec.template.spec.volumes[*].secret.secretName:false",
	} {
		assert.Contains(t, describeMatching(secrets.References, description, func(reference Reference) any {
			return fmt.Sprintf("%s.%s:%t", reference.Path, reference.NameKey, reference.UnlessOriginalKept)
		}), want)
	}
}

func BenchmarkDefaults(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		_, err := parse("deploy-config", defaultYAML, true)
		require.NoError(b, err)
	}
}

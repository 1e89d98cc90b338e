# The rules that every deploy starts with. Your own Config documents add to them.
#
# Most of what an update keeps needs no rule: it goes by who wrote each field.
apiVersion: kapp.k14s.io/v1alpha1
kind: Config

rebaseRules:
# The cluster fills these in. They stay whoever wrote them, also under --others=remove, unless the
# input has them or the last input had.
- resourceMatchers: &services
  - apiVersionKindMatcher: {apiVersion: v1, kind: Service}
  type: copy
  sources: [new, existing]
  paths:
  - [spec, clusterIP]
  - [spec, healthCheckNodePort]
- resourceMatchers: &namespaces
  - apiVersionKindMatcher: {apiVersion: v1, kind: Namespace}
  type: copy
  sources: [new, existing]
  paths:
  - [spec, finalizers]
  - [metadata, annotations, openshift.io/sa.scc.mcs]
  - [metadata, annotations, openshift.io/sa.scc.supplemental-groups]
  - [metadata, annotations, openshift.io/sa.scc.uid-range]
- resourceMatchers:
  - apiVersionKindMatcher: {apiVersion: v1, kind: PersistentVolumeClaim}
  type: copy
  sources: [new, existing]
  paths:
  - [metadata, annotations, pv.kubernetes.io/bind-completed]
  - [metadata, annotations, pv.kubernetes.io/bound-by-controller]
  - [metadata, annotations, pv.kubernetes.io/migrated-to]
  - [metadata, annotations, volume.beta.kubernetes.io/storage-provisioner]
  - [metadata, annotations, volume.kubernetes.io/selected-node]
  - [metadata, annotations, volume.kubernetes.io/storage-provisioner]
  - [metadata, annotations, volume.kubernetes.io/storage-resizer]
  - [spec, storageClassName]
  - [spec, volumeMode]
  - [spec, volumeName]
- resourceMatchers:
  - apiVersionKindMatcher: {apiVersion: v1, kind: PersistentVolume}
  type: copy
  sources: [new, existing]
  paths:
  - [metadata, annotations, pv.kubernetes.io/bound-by-controller]
  - [metadata, annotations, pv.kubernetes.io/migrated-to]
  - [metadata, annotations, pv.kubernetes.io/provisioned-by]
  - [metadata, annotations, volume.kubernetes.io/provisioner-deletion-secret-name]
  - [metadata, annotations, volume.kubernetes.io/provisioner-deletion-secret-namespace]
  - [spec, claimRef]
- resourceMatchers:
  - apiGroupKindMatcher: {apiGroup: apps, kind: Deployment}
  - apiGroupKindMatcher: {apiGroup: extensions, kind: Deployment}
  type: copy
  sources: [new, existing]
  paths:
  - [metadata, annotations, deployment.kubernetes.io/revision]
- resourceMatchers:
  - apiVersionKindMatcher: {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler}
  type: copy
  sources: [new, existing]
  paths:
  - [metadata, annotations, autoscaling.alpha.kubernetes.io/conditions]
  - [metadata, annotations, autoscaling.alpha.kubernetes.io/current-metrics]
- resourceMatchers:
  - apiGroupKindMatcher: {apiGroup: apps, kind: Deployment}
  - apiGroupKindMatcher: {apiGroup: apps, kind: DaemonSet}
  - apiGroupKindMatcher: {apiGroup: apps, kind: StatefulSet}
  type: copy
  sources: [new, existing]
  paths:
  - [spec, template, metadata, annotations, kubectl.kubernetes.io/restartedAt]
- resourceMatchers:
  - apiGroupKindMatcher: {apiGroup: apps, kind: DaemonSet}
  type: copy
  sources: [new, existing]
  paths:
  - [metadata, annotations, deprecated.daemonset.template.generation]
- resourceMatchers:
  - apiGroupKindMatcher: {apiGroup: batch, kind: Job}
  type: copy
  sources: [new, existing]
  paths:
  - [metadata, annotations, batch.kubernetes.io/job-tracking]
- resourceMatchers: &pods
  - apiVersionKindMatcher: {apiVersion: v1, kind: Pod}
  type: copy
  sources: [new, existing]
  paths:
  - [spec, nodeName]
- resourceMatchers:
  - apiGroupKindMatcher: {apiGroup: admissionregistration.k8s.io, kind: MutatingWebhookConfiguration}
  - apiGroupKindMatcher: {apiGroup: admissionregistration.k8s.io, kind: ValidatingWebhookConfiguration}
  type: copy
  sources: [new, existing]
  paths:
  - [webhooks, &each {allIndexes: true}, clientConfig, caBundle]
- resourceMatchers:
  - apiGroupKindMatcher: {apiGroup: apiregistration.k8s.io, kind: APIService}
  type: copy
  sources: [new, existing]
  paths:
  - [spec, caBundle]
- resourceMatchers: &crds
  - apiGroupKindMatcher: {apiGroup: apiextensions.k8s.io, kind: CustomResourceDefinition}
  type: copy
  sources: [new, existing]
  paths:
  - [spec, conversion, webhook, clientConfig, caBundle]
  - [spec, conversion, webhookClientConfig, caBundle]
- resourceMatchers:
  - andMatcher:
      matchers:
      - apiVersionKindMatcher: {apiVersion: v1, kind: Secret}
      - hasAnnotationMatcher: {keys: [kubernetes.io/service-account.name]}
  type: copy
  sources: [new, existing]
  paths:
  - [metadata, annotations, kubernetes.io/service-account.uid]
  - [metadata, labels, kubernetes.io/legacy-token-invalid-since]
  - [metadata, labels, kubernetes.io/legacy-token-last-used]

# Here the input holds only a placeholder for what a controller fills in.
- resourceMatchers:
  - andMatcher:
      matchers:
      - apiVersionKindMatcher: {apiVersion: v1, kind: Secret}
      - hasAnnotationMatcher: {keys: [secretgen.carvel.dev/image-pull-secret]}
      - notMatcher: {matcher: {hasAnnotationMatcher: {keys: [kapp.k14s.io/disable-default-secretgen-rebase-rules]}}}
  type: copy
  sources: [existing, new]
  paths:
  - [data, .dockerconfigjson]
  - [metadata, annotations, secretgen.carvel.dev/status]
- resourceMatchers:
  - andMatcher:
      matchers:
      - apiGroupKindMatcher: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole}
      - notMatcher: {matcher: {emptyFieldMatcher: {path: [aggregationRule]}}}
  type: copy
  sources: [existing]
  paths:
  - [rules]

diffAgainstExistingFieldExclusionRules:
- resourceMatchers: &everything
  - allMatcher: {}
  path: [status]

diffAgainstLastAppliedFieldExclusionRules:
- resourceMatchers: *everything
  path: [metadata, annotations, deployment.kubernetes.io/revision]

diffMaskRules:
- resourceMatchers: &secrets
  - apiGroupKindMatcher: {apiGroup: "", kind: Secret}
  path: [data]
- resourceMatchers: *secrets
  path: [stringData]

ownershipLabelRules:
- resourceMatchers: *everything
  path: [metadata, labels]
- resourceMatchers:
  - andMatcher:
      matchers:
      - anyMatcher:
          matchers: &workloads
          - apiVersionKindMatcher: {apiVersion: apps/v1, kind: Deployment}
          - apiVersionKindMatcher: {apiVersion: apps/v1beta1, kind: Deployment}
          - apiVersionKindMatcher: {apiVersion: apps/v1beta2, kind: Deployment}
          - apiVersionKindMatcher: {apiVersion: extensions/v1beta1, kind: Deployment}
          - apiVersionKindMatcher: {apiVersion: apps/v1, kind: ReplicaSet}
          - apiVersionKindMatcher: {apiVersion: apps/v1beta1, kind: ReplicaSet}
          - apiVersionKindMatcher: {apiVersion: apps/v1beta2, kind: ReplicaSet}
          - apiVersionKindMatcher: {apiVersion: extensions/v1beta1, kind: ReplicaSet}
          - apiVersionKindMatcher: {apiVersion: apps/v1, kind: StatefulSet}
          - apiVersionKindMatcher: {apiVersion: apps/v1beta1, kind: StatefulSet}
          - apiVersionKindMatcher: {apiVersion: apps/v1beta2, kind: StatefulSet}
          - apiVersionKindMatcher: {apiVersion: extensions/v1beta1, kind: StatefulSet}
          - apiVersionKindMatcher: {apiVersion: apps/v1, kind: DaemonSet}
          - apiVersionKindMatcher: {apiVersion: apps/v1beta1, kind: DaemonSet}
          - apiVersionKindMatcher: {apiVersion: apps/v1beta2, kind: DaemonSet}
          - apiVersionKindMatcher: {apiVersion: extensions/v1beta1, kind: DaemonSet}
          - apiVersionKindMatcher: {apiVersion: batch/v1, kind: Job}
      - &labelled
        notMatcher:
          matcher:
            hasAnnotationMatcher: {keys: [kapp.k14s.io/disable-default-ownership-label-rules]}
  path: [spec, template, metadata, labels]
- resourceMatchers:
  - andMatcher:
      matchers:
      - anyMatcher:
          matchers: &cronJobs
          - apiVersionKindMatcher: {apiVersion: batch/v1, kind: CronJob}
          - apiVersionKindMatcher: {apiVersion: batch/v1beta1, kind: CronJob}
          - apiVersionKindMatcher: {apiVersion: batch/v2alpha1, kind: CronJob}
      - *labelled
  path: [spec, jobTemplate, spec, template, metadata, labels]
- resourceMatchers:
  - andMatcher:
      matchers:
      - anyMatcher:
          matchers:
          - apiVersionKindMatcher: {apiVersion: apps/v1, kind: StatefulSet}
          - apiVersionKindMatcher: {apiVersion: apps/v1beta1, kind: StatefulSet}
          - apiVersionKindMatcher: {apiVersion: extensions/v1beta1, kind: StatefulSet}
      - *labelled
  path: [spec, volumeClaimTemplates, *each, metadata, labels]

# isDefault lets the annotation kapp.k14s.io/disable-default-label-scoping-rules switch a rule off.
labelScopingRules:
- resourceMatchers: *services
  path: [spec, selector]
  isDefault: true
- resourceMatchers:
  - anyMatcher: {matchers: *workloads}
  - apiVersionKindMatcher: {apiVersion: policy/v1beta1, kind: PodDisruptionBudget}
  path: [spec, selector, matchLabels]
  isDefault: true

changeGroupBindings:
- name: change-groups.kapp.k14s.io/crds
  resourceMatchers: *crds
- name: change-groups.kapp.k14s.io/crds-{crd-group}-{crd-kind}
  resourceMatchers: *crds
- name: change-groups.kapp.k14s.io/namespaces
  resourceMatchers: *namespaces
- name: change-groups.kapp.k14s.io/namespaces-{name}
  resourceMatchers: *namespaces
- name: change-groups.kapp.k14s.io/storage-class
  resourceMatchers: &storageClasses
  - apiGroupKindMatcher: {apiGroup: storage.k8s.io, kind: StorageClass}
- name: change-groups.kapp.k14s.io/storage
  resourceMatchers: &storage
  - apiVersionKindMatcher: {apiVersion: v1, kind: PersistentVolume}
  - apiVersionKindMatcher: {apiVersion: v1, kind: PersistentVolumeClaim}
- name: change-groups.kapp.k14s.io/rbac-roles
  resourceMatchers: &roles
  - apiGroupKindMatcher: {apiGroup: rbac.authorization.k8s.io, kind: Role}
  - apiGroupKindMatcher: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole}
- name: change-groups.kapp.k14s.io/rbac-role-bindings
  resourceMatchers: &roleBindings
  - apiGroupKindMatcher: {apiGroup: rbac.authorization.k8s.io, kind: RoleBinding}
  - apiGroupKindMatcher: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRoleBinding}
- name: change-groups.kapp.k14s.io/rbac
  resourceMatchers: &rbac
  - anyMatcher: {matchers: *roles}
  - anyMatcher: {matchers: *roleBindings}
- name: change-groups.kapp.k14s.io/pod-related
  resourceMatchers: &podRelated
  - apiGroupKindMatcher: {apiGroup: "", kind: ConfigMap}
  - apiGroupKindMatcher: {apiGroup: "", kind: Secret}
  - apiGroupKindMatcher: {apiGroup: "", kind: ServiceAccount}
  - apiGroupKindMatcher: {apiGroup: "", kind: ResourceQuota}
  - apiGroupKindMatcher: {apiGroup: "", kind: LimitRange}
  - apiGroupKindMatcher: {apiGroup: networking.k8s.io, kind: NetworkPolicy}
  - apiGroupKindMatcher: {apiGroup: extensions, kind: NetworkPolicy}
  - apiGroupKindMatcher: {apiGroup: scheduling.k8s.io, kind: PriorityClass}
  - apiGroupKindMatcher: {apiGroup: policy, kind: PodSecurityPolicy}
  - apiGroupKindMatcher: {apiGroup: extensions, kind: PodSecurityPolicy}
  - apiVersionKindMatcher: {apiVersion: policy/v1beta1, kind: PodDisruptionBudget}
  - apiVersionKindMatcher: {apiVersion: node.k8s.io/v1alpha1, kind: RuntimeClass}
  - apiVersionKindMatcher: {apiVersion: node.k8s.io/v1beta1, kind: RuntimeClass}
- name: change-groups.kapp.k14s.io/serviceaccount
  resourceMatchers: &serviceAccounts
  - apiVersionKindMatcher: {apiVersion: v1, kind: ServiceAccount}
- name: change-groups.kapp.k14s.io/kapp-controller-app
  resourceMatchers: &apps
  - apiVersionKindMatcher: {apiVersion: kappctrl.k14s.io/v1alpha1, kind: App}
- name: change-groups.kapp.k14s.io/kapp-controller-packageinstall
  resourceMatchers: &packageInstalls
  - apiVersionKindMatcher: {apiVersion: packaging.carvel.dev/v1alpha1, kind: PackageInstall}

# Where optional rules would close a cycle, the later one is kept.
changeRuleBindings:
# A custom resource needs its definition.
- rules:
  - upsert after upserting change-groups.kapp.k14s.io/crds-{api-group}-{kind}
  resourceMatchers:
  - andMatcher:
      matchers:
      - customResourceMatcher: {}
      - &ordered
        notMatcher:
          matcher:
            hasAnnotationMatcher: {keys: [kapp.k14s.io/disable-default-change-group-and-rules]}
# Custom resources go before their definitions do.
- rules:
  - delete before deleting change-groups.kapp.k14s.io/crds
  ignoreIfCyclical: true
  resourceMatchers:
  - andMatcher:
      matchers:
      - customResourceMatcher: {}
      - *ordered
# Operators stay until the definitions are gone, so that they can run finalizers.
- rules:
  - delete after deleting change-groups.kapp.k14s.io/crds
  ignoreIfCyclical: true
  resourceMatchers:
  - andMatcher:
      matchers:
      - notMatcher: {matcher: {customResourceMatcher: {}}}
      - notMatcher: {matcher: {anyMatcher: {matchers: *crds}}}
      - *ordered
# A namespace comes before what it holds.
- rules:
  - upsert after upserting change-groups.kapp.k14s.io/namespaces-{namespace}
  resourceMatchers:
  - andMatcher:
      matchers:
      - hasNamespaceMatcher: {}
      - *ordered
# A ServiceAccount goes in its own turn, not with its namespace.
- rules:
  - delete before deleting change-groups.kapp.k14s.io/namespaces-{namespace}
  ignoreIfCyclical: true
  resourceMatchers:
  - andMatcher:
      matchers:
      - anyMatcher: {matchers: *serviceAccounts}
      - hasNamespaceMatcher: {}
      - *ordered
# Binding a role is checked against that role.
- rules:
  - upsert after upserting change-groups.kapp.k14s.io/rbac-roles
  ignoreIfCyclical: true
  resourceMatchers:
  - andMatcher:
      matchers:
      - anyMatcher: {matchers: *roleBindings}
      - *ordered
# kapp-controller acts with the rights of a ServiceAccount, from first to last.
- rules:
  - upsert before upserting change-groups.kapp.k14s.io/kapp-controller-app
  - delete after deleting change-groups.kapp.k14s.io/kapp-controller-app
  - upsert before upserting change-groups.kapp.k14s.io/kapp-controller-packageinstall
  - delete after deleting change-groups.kapp.k14s.io/kapp-controller-packageinstall
  ignoreIfCyclical: true
  resourceMatchers:
  - andMatcher:
      matchers:
      - anyMatcher: {matchers: [{anyMatcher: {matchers: *serviceAccounts}}, {anyMatcher: {matchers: *rbac}}]}
      - *ordered
# Volumes and claims name a class.
- rules:
  - upsert after upserting change-groups.kapp.k14s.io/storage-class
  ignoreIfCyclical: true
  resourceMatchers:
  - anyMatcher: {matchers: *storage}
# Anything else in a namespace may start Pods, which need all of these.
- rules:
  - upsert after upserting change-groups.kapp.k14s.io/pod-related
  - upsert after upserting change-groups.kapp.k14s.io/rbac
  - upsert after upserting change-groups.kapp.k14s.io/storage-class
  - upsert after upserting change-groups.kapp.k14s.io/storage
  ignoreIfCyclical: true
  resourceMatchers:
  - andMatcher:
      matchers:
      - hasNamespaceMatcher: {}
      - notMatcher: {matcher: {anyMatcher: {matchers: *podRelated}}}
      - notMatcher: {matcher: {anyMatcher: {matchers: *rbac}}}
      - notMatcher: {matcher: {anyMatcher: {matchers: *storage}}}

templateRules:
- resourceMatchers:
  - apiVersionKindMatcher: {apiVersion: v1, kind: ConfigMap}
  affectedResources:
    objectReferences:
    - {resourceMatchers: *workloads, path: [spec, template, spec, containers, *each, env, *each, valueFrom, configMapKeyRef]}
    - {resourceMatchers: *workloads, path: [spec, template, spec, containers, *each, envFrom, *each, configMapRef]}
    - {resourceMatchers: *workloads, path: [spec, template, spec, initContainers, *each, env, *each, valueFrom, configMapKeyRef]}
    - {resourceMatchers: *workloads, path: [spec, template, spec, initContainers, *each, envFrom, *each, configMapRef]}
    - {resourceMatchers: *workloads, path: [spec, template, spec, volumes, *each, configMap]}
    - {resourceMatchers: *workloads, path: [spec, template, spec, volumes, *each, projected, sources, *each, configMap]}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, containers, *each, env, *each, valueFrom, configMapKeyRef]}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, containers, *each, envFrom, *each, configMapRef]}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, initContainers, *each, env, *each, valueFrom, configMapKeyRef]}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, initContainers, *each, envFrom, *each, configMapRef]}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, volumes, *each, configMap]}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, volumes, *each, projected, sources, *each, configMap]}
    - {resourceMatchers: *pods, path: [spec, volumes, *each, configMap]}
    - {resourceMatchers: *apps, path: [spec, fetch, *each, inline, pathsFrom, *each, configMapRef]}
    - {resourceMatchers: *apps, path: [spec, template, *each, ytt, inline, pathsFrom, *each, configMapRef]}
    - {resourceMatchers: *apps, path: [spec, template, *each, ytt, valuesFrom, *each, configMapRef]}
    - {resourceMatchers: *apps, path: [spec, template, *each, helmTemplate, valuesFrom, *each, configMapRef]}
    - {resourceMatchers: *apps, path: [spec, template, *each, cue, valuesFrom, *each, configMapRef]}
    - {resourceMatchers: &packageRepositories [{apiVersionKindMatcher: {apiVersion: packaging.carvel.dev/v1alpha1, kind: PackageRepository}}], path: [spec, fetch, inline, pathsFrom, *each, configMapRef]}
    # With versioned-keep-original, these stay on the plain name.
    - {resourceMatchers: *pods, path: [spec, containers, *each, env, *each, valueFrom, configMapKeyRef], unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, containers, *each, envFrom, *each, configMapRef], unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, initContainers, *each, env, *each, valueFrom, configMapKeyRef], unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, initContainers, *each, envFrom, *each, configMapRef], unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, ephemeralContainers, *each, env, *each, valueFrom, configMapKeyRef], unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, ephemeralContainers, *each, envFrom, *each, configMapRef], unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, volumes, *each, projected, sources, *each, configMap], unlessOriginalKept: true}
- resourceMatchers:
  - apiVersionKindMatcher: {apiVersion: v1, kind: Secret}
  affectedResources:
    objectReferences:
    - {resourceMatchers: *workloads, path: [spec, template, spec, containers, *each, env, *each, valueFrom, secretKeyRef]}
    - {resourceMatchers: *workloads, path: [spec, template, spec, containers, *each, envFrom, *each, secretRef]}
    - {resourceMatchers: *workloads, path: [spec, template, spec, initContainers, *each, env, *each, valueFrom, secretKeyRef]}
    - {resourceMatchers: *workloads, path: [spec, template, spec, initContainers, *each, envFrom, *each, secretRef]}
    - {resourceMatchers: *workloads, path: [spec, template, spec, volumes, *each, secret], nameKey: secretName}
    - {resourceMatchers: *workloads, path: [spec, template, spec, volumes, *each, projected, sources, *each, secret]}
    - {resourceMatchers: *workloads, path: [spec, template, spec, imagePullSecrets, *each]}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, containers, *each, env, *each, valueFrom, secretKeyRef]}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, containers, *each, envFrom, *each, secretRef]}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, initContainers, *each, env, *each, valueFrom, secretKeyRef]}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, initContainers, *each, envFrom, *each, secretRef]}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, volumes, *each, secret], nameKey: secretName}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, volumes, *each, projected, sources, *each, secret]}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, imagePullSecrets, *each]}
    - {resourceMatchers: *pods, path: [spec, volumes, *each, secret], nameKey: secretName}
    - {resourceMatchers: *pods, path: [spec, imagePullSecrets, *each]}
    - {resourceMatchers: *apps, path: [spec, fetch, *each, inline, pathsFrom, *each, secretRef]}
    - {resourceMatchers: *apps, path: [spec, template, *each, ytt, inline, pathsFrom, *each, secretRef]}
    - {resourceMatchers: *apps, path: [spec, template, *each, ytt, valuesFrom, *each, secretRef]}
    - {resourceMatchers: *apps, path: [spec, template, *each, helmTemplate, valuesFrom, *each, secretRef]}
    - {resourceMatchers: *apps, path: [spec, template, *each, cue, valuesFrom, *each, secretRef]}
    - {resourceMatchers: *packageRepositories, path: [spec, fetch, inline, pathsFrom, *each, secretRef]}
    - {resourceMatchers: *apps, path: [spec, cluster, kubeconfigSecretRef]}
    - {resourceMatchers: *apps, path: [spec, fetch, *each, imgpkgBundle, secretRef]}
    - {resourceMatchers: *apps, path: [spec, fetch, *each, http, secretRef]}
    - {resourceMatchers: *apps, path: [spec, fetch, *each, git, secretRef]}
    - {resourceMatchers: *apps, path: [spec, fetch, *each, helmChart, repository, secretRef]}
    - {resourceMatchers: *apps, path: [spec, template, *each, sops, pgp, privateKeySecretRef]}
    - {resourceMatchers: *packageInstalls, path: [spec, values, *each, secretRef]}
    - {resourceMatchers: *packageInstalls, path: [spec, cluster, kubeconfigSecretRef]}
    - {resourceMatchers: *serviceAccounts, path: [secrets, *each]}
    - {resourceMatchers: *serviceAccounts, path: [imagePullSecrets, *each]}
    # With versioned-keep-original, these stay on the plain name.
    - {resourceMatchers: *workloads, path: [spec, template, spec, volumes, *each, csi, nodePublishSecretRef], unlessOriginalKept: true}
    - {resourceMatchers: *workloads, path: [spec, template, spec, volumes, *each, azureFile], nameKey: secretName, unlessOriginalKept: true}
    - {resourceMatchers: *workloads, path: [spec, template, spec, volumes, *each, cephfs, secretRef], unlessOriginalKept: true}
    - {resourceMatchers: *workloads, path: [spec, template, spec, volumes, *each, cinder, secretRef], unlessOriginalKept: true}
    - {resourceMatchers: *workloads, path: [spec, template, spec, volumes, *each, flexVolume, secretRef], unlessOriginalKept: true}
    - {resourceMatchers: *workloads, path: [spec, template, spec, volumes, *each, iscsi, secretRef], unlessOriginalKept: true}
    - {resourceMatchers: *workloads, path: [spec, template, spec, volumes, *each, rbd, secretRef], unlessOriginalKept: true}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, volumes, *each, csi, nodePublishSecretRef], unlessOriginalKept: true}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, volumes, *each, azureFile], nameKey: secretName, unlessOriginalKept: true}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, volumes, *each, cephfs, secretRef], unlessOriginalKept: true}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, volumes, *each, cinder, secretRef], unlessOriginalKept: true}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, volumes, *each, flexVolume, secretRef], unlessOriginalKept: true}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, volumes, *each, iscsi, secretRef], unlessOriginalKept: true}
    - {resourceMatchers: *cronJobs, path: [spec, jobTemplate, spec, template, spec, volumes, *each, rbd, secretRef], unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, containers, *each, env, *each, valueFrom, secretKeyRef], unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, containers, *each, envFrom, *each, secretRef], unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, initContainers, *each, env, *each, valueFrom, secretKeyRef], unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, initContainers, *each, envFrom, *each, secretRef], unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, ephemeralContainers, *each, env, *each, valueFrom, secretKeyRef], unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, ephemeralContainers, *each, envFrom, *each, secretRef], unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, volumes, *each, projected, sources, *each, secret], unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, volumes, *each, csi, nodePublishSecretRef], unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, volumes, *each, azureFile], nameKey: secretName, unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, volumes, *each, cephfs, secretRef], unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, volumes, *each, cinder, secretRef], unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, volumes, *each, flexVolume, secretRef], unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, volumes, *each, iscsi, secretRef], unlessOriginalKept: true}
    - {resourceMatchers: *pods, path: [spec, volumes, *each, rbd, secretRef], unlessOriginalKept: true}
    - resourceMatchers:
      - apiGroupKindMatcher: {apiGroup: networking.k8s.io, kind: Ingress}
      path: [spec, tls, *each]
      nameKey: secretName
      unlessOriginalKept: true
    - resourceMatchers:
      - apiGroupKindMatcher: {apiGroup: gateway.networking.k8s.io, kind: Gateway}
      path: [spec, listeners, *each, tls, certificateRefs, *each]
      unlessOriginalKept: true

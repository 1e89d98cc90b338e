# Objects that spell out no default, and edits of each default that the server gives them.
# An edit is "path: value". The path is that of the default, unless a second one follows " by ".
# A "~" in a path stands for a dot within a key.
# "fixed" are those that the server lets no update change; "kept" are the exceptions that stay.
- api: /apis/apps/v1/namespaces/${NS}/deployments
  object:
    apiVersion: apps/v1
    kind: Deployment
    spec:
      paused: true
      selector: {matchLabels: {app: "${NAME}"}}
      template:
        metadata: {labels: {app: "${NAME}"}}
        spec:
          initContainers: [{name: first, image: "example.invalid/first:1"}]
          containers:
          - name: main
            image: example.invalid/web:1
            ports: [{containerPort: 80}]
            env:
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
            livenessProbe: {httpGet: {port: 80}}
            readinessProbe: {grpc: {port: 81}}
            startupProbe: {tcpSocket: {port: 80}}
          volumes:
          - {name: a, configMap: {name: a}}
          - {name: b, secret: {secretName: b}}
          - {name: c, projected: {sources: [{serviceAccountToken: {path: token}}]}}
          - {name: d, downwardAPI: {}}
          - {name: e, hostPath: {path: /e}}
          - {name: f}
  seen:
    spec.revisionHistoryLimit: 2
    spec.progressDeadlineSeconds: 60
    spec.strategy.type by spec.strategy: {type: Recreate}
    spec.strategy.rollingUpdate.maxSurge: 1
    spec.strategy.rollingUpdate.maxUnavailable: 1
    spec.template.spec.securityContext: {runAsUser: 1}
    spec.template.spec.dnsPolicy: Default
    spec.template.spec.schedulerName: other
    spec.template.spec.terminationGracePeriodSeconds: 1
    spec.template.spec.serviceAccountName: powerful
    spec.template.spec.serviceAccount: powerful
    spec.template.spec.enableServiceLinks: true
    spec.template.spec.initContainers.0.resources: {limits: {cpu: "1"}}
    spec.template.spec.initContainers.0.imagePullPolicy: Always
    spec.template.spec.initContainers.0.terminationMessagePath: /end
    spec.template.spec.initContainers.0.terminationMessagePolicy: FallbackToLogsOnError
    spec.template.spec.containers.0.resources: {limits: {cpu: "1"}}
    spec.template.spec.containers.0.imagePullPolicy: Always
    spec.template.spec.containers.0.terminationMessagePath: /end
    spec.template.spec.containers.0.terminationMessagePolicy: FallbackToLogsOnError
    spec.template.spec.containers.0.ports.0.protocol: UDP
    spec.template.spec.containers.0.env.1.valueFrom.resourceFieldRef.divisor: 1m
    spec.template.spec.containers.0.livenessProbe.httpGet.scheme: HTTPS
    spec.template.spec.containers.0.livenessProbe.httpGet.path: /other
    spec.template.spec.containers.0.livenessProbe.timeoutSeconds: 7
    spec.template.spec.containers.0.livenessProbe.periodSeconds: 7
    spec.template.spec.containers.0.livenessProbe.failureThreshold: 7
    spec.template.spec.containers.0.readinessProbe.grpc.service: other
    spec.template.spec.containers.0.readinessProbe.timeoutSeconds: 7
    spec.template.spec.containers.0.readinessProbe.periodSeconds: 7
    spec.template.spec.containers.0.readinessProbe.successThreshold: 7
    spec.template.spec.containers.0.readinessProbe.failureThreshold: 7
    spec.template.spec.containers.0.startupProbe.timeoutSeconds: 7
    spec.template.spec.containers.0.startupProbe.periodSeconds: 7
    spec.template.spec.containers.0.startupProbe.failureThreshold: 7
    spec.template.spec.volumes.0.configMap.defaultMode: 256
    spec.template.spec.volumes.1.secret.defaultMode: 256
    spec.template.spec.volumes.2.projected.defaultMode: 256
    spec.template.spec.volumes.2.projected.sources.0.serviceAccountToken.expirationSeconds: 7200
    spec.template.spec.volumes.3.downwardAPI.defaultMode: 256
    spec.template.spec.volumes.4.hostPath.type: Directory
    spec.template.spec.volumes.5.emptyDir: {medium: Memory}
    spec.template.metadata by spec.template.metadata.name: named
  fixed:
    metadata.creationTimestamp: "2020-01-01T00:00:00Z"
    spec.template.spec.restartPolicy: Never
    spec.template.spec.containers.0.env.0.valueFrom.fieldRef.apiVersion: v2
    spec.template.spec.containers.0.livenessProbe.successThreshold: 7
    spec.template.spec.containers.0.startupProbe.successThreshold: 7
  kept:
    spec.replicas: 0

- api: /apis/apps/v1/namespaces/${NS}/statefulsets
  object:
    apiVersion: apps/v1
    kind: StatefulSet
    spec:
      replicas: 0
      selector: &selector {matchLabels: {app: "${NAME}"}}
      template: &template
        metadata: {labels: {app: "${NAME}"}}
        spec: {nodeSelector: {nowhere: ""}, containers: [{name: main, image: "example.invalid/web:1"}]}
      volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
  seen:
    spec.updateStrategy.type by spec.updateStrategy: {type: OnDelete}
    spec.updateStrategy.rollingUpdate.partition: 1
    spec.persistentVolumeClaimRetentionPolicy.whenDeleted: Delete
    spec.persistentVolumeClaimRetentionPolicy.whenScaled: Delete
  fixed:
    spec.podManagementPolicy: Parallel
    spec.volumeClaimTemplates.0.apiVersion: v2
    spec.volumeClaimTemplates.0.kind: Other
    spec.volumeClaimTemplates.0.status.phase: Bound
    spec.volumeClaimTemplates.0.spec.volumeMode: Block

- api: /apis/apps/v1/namespaces/${NS}/daemonsets
  object: {apiVersion: apps/v1, kind: DaemonSet, spec: {selector: *selector, template: *template}}
  seen:
    spec.updateStrategy.rollingUpdate.maxSurge by spec.updateStrategy.rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    spec.updateStrategy.rollingUpdate.maxUnavailable: 2
  fixed:
    metadata.annotations.deprecated~daemonset~template~generation: "9"

- api: /apis/batch/v1/namespaces/${NS}/jobs
  object:
    apiVersion: batch/v1
    kind: Job
    spec: &job {template: {spec: {restartPolicy: Never, nodeSelector: {nowhere: ""}, containers: [{name: main, image: "example.invalid/job:1"}]}}}
  seen:
    spec.parallelism: 0
    spec.backoffLimit: 1
    spec.suspend: true
    spec.podReplacementPolicy: Failed
    spec.manualSelector: true
  fixed:
    spec.completions: 2
    spec.completionMode: Indexed

- api: /apis/batch/v1/namespaces/${NS}/cronjobs
  object: {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "0 0 1 1 *", jobTemplate: {spec: *job}}}
  seen:
    spec.concurrencyPolicy: Forbid
    spec.failedJobsHistoryLimit: 5
    spec.successfulJobsHistoryLimit: 5
    spec.jobTemplate.metadata: {name: named}
    spec.jobTemplate.spec.parallelism: 1

- api: /apis/autoscaling/v2/namespaces/${NS}/horizontalpodautoscalers
  object:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    spec: &autoscaler {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: absent}}
  seen:
    spec.minReplicas: 2
    spec.metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}]

- api: /apis/autoscaling/v2/namespaces/${NS}/horizontalpodautoscalers
  object:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    spec: {<<: *autoscaler, behavior: {scaleDown: {stabilizationWindowSeconds: 1}}}
  seen:
    spec.behavior.scaleUp.selectPolicy: Min
    spec.behavior.scaleUp.stabilizationWindowSeconds: 1
    spec.behavior.scaleUp.policies: [{type: Pods, value: 1, periodSeconds: 1}]
    spec.behavior.scaleDown.selectPolicy: Min
    spec.behavior.scaleDown.policies: [{type: Pods, value: 1, periodSeconds: 1}]

- api: /apis/autoscaling/v1/namespaces/${NS}/horizontalpodautoscalers
  object: {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, spec: *autoscaler}
  seen:
    spec.targetCPUUtilizationPercentage: 50

- api: /api/v1/namespaces/${NS}/services
  object: {apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}}
  seen:
    spec.type: NodePort
    spec.sessionAffinity: ClientIP
    spec.internalTrafficPolicy: Local
    spec.ipFamilyPolicy: PreferDualStack
    spec.ports.0.targetPort: 81
  fixed:
    spec.clusterIP: None
    spec.clusterIPs: [None]
    spec.ipFamilies: [IPv6]

- api: /api/v1/namespaces/${NS}/services
  object: {apiVersion: v1, kind: Service, spec: {type: LoadBalancer, sessionAffinity: ClientIP, ports: [{port: 80}]}}
  seen:
    spec.externalTrafficPolicy: Local
    spec.allocateLoadBalancerNodePorts: false
    spec.sessionAffinityConfig.clientIP.timeoutSeconds: 60

- api: /apis/networking.k8s.io/v1/namespaces/${NS}/networkpolicies
  object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy}
  seen:
    spec: {podSelector: {}, ingress: [{}]}
    spec.podSelector: {matchLabels: {only: these}}
    spec.policyTypes: [Ingress, Egress]

- api: /api/v1/persistentvolumes
  object: {apiVersion: v1, kind: PersistentVolume, spec: {accessModes: [ReadWriteOnce], storageClassName: unused, capacity: {storage: 1Gi}, hostPath: {path: /data}}}
  seen:
    spec.persistentVolumeReclaimPolicy: Delete

- api: /apis/storage.k8s.io/v1/storageclasses
  object: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: fields.test/none}
  fixed:
    reclaimPolicy: Retain
    volumeBindingMode: WaitForFirstConsumer

- api: /api/v1/namespaces/${NS}/secrets
  object: {apiVersion: v1, kind: Secret}
  fixed:
    type: fields.test/other

- api: /api/v1/namespaces
  object: {apiVersion: v1, kind: Namespace}
  fixed:
    spec.finalizers: [fields.test/other]
    metadata.labels.kubernetes~io/metadata~name: other

- api: /apis/scheduling.k8s.io/v1/priorityclasses
  object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 1}
  fixed:
    preemptionPolicy: Never

- api: /apis/rbac.authorization.k8s.io/v1/namespaces/${NS}/rolebindings
  object: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: Role, name: none}, subjects: [{kind: User, name: someone}]}
  fixed:
    subjects.0.apiGroup: fields.test
    roleRef.apiGroup: fields.test

- api: /apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations
  object:
    apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    webhooks:
    - name: never.fields.test
      admissionReviewVersions: [v1]
      sideEffects: None
      clientConfig: {service: {namespace: "${NS}", name: none}}
      rules: [{apiGroups: [absent.fields.test], apiVersions: [v1], resources: [things], operations: [CREATE]}]
  seen:
    webhooks.0.namespaceSelector: {matchLabels: {only: these}}
    webhooks.0.objectSelector: {matchLabels: {only: these}}
    webhooks.0.timeoutSeconds: 1
    webhooks.0.failurePolicy: Ignore
    webhooks.0.matchPolicy: Exact
    webhooks.0.reinvocationPolicy: IfNeeded
    webhooks.0.rules.0.scope: Cluster
    webhooks.0.clientConfig.service.port: 8443

- api: /apis/apiextensions.k8s.io/v1/customresourcedefinitions
  name: things.${NAME}.test
  object:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    spec:
      group: ${NAME}.test
      scope: Namespaced
      names: {kind: Thing, plural: things}
      versions: [{name: v1, served: false, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  seen:
    spec.names.listKind: Things
    spec.names.singular: one
    spec.conversion.strategy by spec.conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: "${NS}", name: none}}}}

- api: /api/v1/namespaces/${NS}/limitranges
  object: {apiVersion: v1, kind: LimitRange, spec: {limits: [{type: Container, max: {ephemeral-storage: 2Gi}}]}}
  seen:
    spec.limits.0.defaultRequest.ephemeral-storage: 1Gi

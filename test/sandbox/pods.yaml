# How kwok plays the kubelet. No container runs, so a Pod's spec picks its fate:
#   - "missing" in the first container's image: ImagePullBackOff, for good
#   - owned by a Job: runs, then fails if the first container's command or args hold "exit 1", else succeeds
#   - anything else: runs and is ready
# Pods get no IP: only loopback ones would be safe to dial, and the API server refuses those in Endpoints.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: admit
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .status.startTime, operator: DoesNotExist}
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
  next:
    statusTemplate: |
      {{ $at := Now | Quote }}
      {{ $pulled := not (contains "missing" (index .spec.containers 0).image) }}
      phase: {{ ternary "Running" "Pending" $pulled }}
      startTime: {{ $at }}
      conditions:
      - {type: Initialized, status: "True", lastTransitionTime: {{ $at }}}
      {{ range list "ContainersReady" "Ready" }}
      - type: {{ . }}
        lastTransitionTime: {{ $at }}
        {{ if $pulled }}
        status: "True"
        {{ else }}
        status: "False"
        reason: ContainersNotReady
        {{ end }}
      {{ end }}
      initContainerStatuses:
      {{ range .spec.initContainers }}
      - name: {{ Quote .name }}
        image: {{ Quote .image }}
        ready: true
        state:
          terminated: {exitCode: 0, reason: Completed}
      {{ end }}
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ Quote .name }}
        image: {{ Quote .image }}
        ready: {{ $pulled }}
        state:
          {{ if $pulled }}
          running: {startedAt: {{ $at }}}
          {{ else }}
          waiting: {reason: ImagePullBackOff, message: {{ printf "Back-off pulling image %q" .image | Quote }}}
          {{ end }}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: finish
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: '.metadata.ownerReferences.[].kind', operator: In, values: [Job]}
    - {key: .status.phase, operator: In, values: [Running]}
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
  next:
    statusTemplate: |
      {{ $main := index .spec.containers 0 }}
      {{ $failed := list $main.command $main.args | toString | contains "exit 1" }}
      phase: {{ ternary "Failed" "Succeeded" $failed }}
      conditions:
      {{ range list "ContainersReady" "Ready" }}
      - {type: {{ . }}, status: "False", reason: {{ ternary "PodFailed" "PodCompleted" $failed }}}
      {{ end }}
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ Quote .name }}
        image: {{ Quote .image }}
        ready: false
        state:
          running: null
          terminated: {exitCode: {{ ternary 1 0 $failed }}, reason: {{ ternary "Error" "Completed" $failed }}}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: remove
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: Exists}
  next:
    delete: true
---
# kwok looks after a node's Pods only if the node has a stage too.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: node
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
    - {key: .status.phase, operator: NotIn, values: [Running]}
  next:
    statusTemplate: "phase: Running"

package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// AnyContainer stands for every container of a namespace that has no log of its own.
const AnyContainer = "_any"

// The rules by which kwok finds a container's log file. It needs no schema to read them.
const logRulesCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusterlogs.kwok.x-k8s.io}
spec:
  group: kwok.x-k8s.io
  scope: Cluster
  names: {kind: ClusterLogs, plural: clusterlogs}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`

const logRulesPath = "/apis/kwok.x-k8s.io/v1alpha1/clusterlogs"

type logRule struct {
	Containers       []string `json:"containers,omitempty"`
	LogsFile         string   `json:"logsFile"`
	PreviousLogsFile string   `json:"previousLogsFile"`
}

// AppendLog adds lines to the log of every container of that name in the namespace, whether its Pod exists yet or not.
// A reader that follows the log receives them, provided that the container had its own log when the reader began.
func (s *Sandbox) AppendLog(ctx context.Context, namespace, container, text string) error {
	s.logs.Lock()
	defer s.logs.Unlock()
	dir := filepath.Join(s.Dir, "logs", namespace)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	path := filepath.Join(dir, container)
	known := exists(path)
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	var records strings.Builder
	for line := range strings.Lines(text) {
		// The format in which container runtimes write logs.
		fmt.Fprintf(&records, "%s stdout F %s\n", time.Now().UTC().Format(time.RFC3339Nano), strings.TrimSuffix(line, "\n"))
	}
	_, err = file.WriteString(records.String())
	if err := errors.Join(err, file.Close()); err != nil || known {
		return err
	}
	return s.publishLogs(ctx, namespace, dir)
}

// publishLogs gives kwok a rule for each file in dir, and returns once kwok follows them.
func (s *Sandbox) publishLogs(ctx context.Context, namespace, dir string) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var rules []logRule
	for _, file := range files {
		path := filepath.Join(dir, file.Name())
		rule := logRule{LogsFile: path}
		if file.Name() != AnyContainer {
			rule.Containers, rule.PreviousLogsFile = []string{file.Name()}, path
		}
		rules = append(rules, rule)
	}
	// Only this revision of the rules gives the probe a "previous" log, so reading one shows that kwok has them.
	probe := fmt.Sprintf("_probe%d", len(files))
	rules = append(rules, logRule{Containers: []string{probe}, PreviousLogsFile: filepath.Join(dir, files[0].Name())})
	encoded, err := json.Marshal(rules)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return await(ctx, "kwok to serve logs", func() error {
		// kwok's cache can miss a change until the next one, so each attempt is a change.
		object := fmt.Sprintf(`{apiVersion: kwok.x-k8s.io/v1alpha1, kind: ClusterLogs, metadata: {name: %[2]q, annotations: {at: "%[1]d"}},
  spec: {selector: {matchNamespaces: [%[2]q]}, logs: %[3]s}}`, time.Now().UnixNano(), namespace, encoded)
		if _, err := s.Do(ctx, http.MethodPatch, logRulesPath+"/"+namespace, object); err != nil {
			return err
		}
		_, err := s.request(ctx, http.MethodGet, fmt.Sprintf("https://%s/containerLogs/%s/pod/%s?previous=true&tailLines=1", s.kubelet, namespace, probe), "")
		return err
	})
}

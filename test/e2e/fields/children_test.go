package fields

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestThePodsOfATakenOverWorkloadAreFound(t *testing.T) {
	t.Parallel()
	manifest := webDeployment("", "")
	for name, deployFirst := range map[string]func(app){
		"adopted": func(a app) { a.Apply(manifest) },
		"moved":   func(a app) { a.named("old").deploy(manifest).OK() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			a.AppendLog("main", "listening\n")
			a.Apply(strings.Replace(manifest, `name: "web"`, `name: "stranger"`, 1))
			deployFirst(a)
			a.deploy(manifest, "--wait", "--dangerous-override-ownership-of-existing-resources").OK()
			a.Kubectl("rollout", "status", "deployment/stranger").OK()

			listed := a.Davit("inspect", "-a", a.name).OK().Stdout
			assert.Regexp(t, `web-\w+\s+ReplicaSet`, listed)
			assert.Regexp(t, `web-\w+-\w+\s+Pod`, listed)
			logs := a.Davit("logs", "-a", a.name).OK().Stdout
			assert.Equal(t, 1, strings.Count(logs, "main | listening"))
			assert.NotContains(t, listed+logs, "stranger")

			following := a.Davit("logs", "-a", a.name, "-f").Start()
			following.WaitFor("main | listening")
			a.Kubectl("delete", "pods", "--all").OK()
			a.Kubectl("rollout", "status", "deployment/web").OK()
			for pod := range strings.FieldsSeq(a.Kubectl("get", "pods", "-o", "jsonpath={.items[*].metadata.name}").OK().Stdout) {
				if strings.HasPrefix(pod, "web-") {
					following.WaitFor(pod + " > main | listening")
				}
			}
			following.Signal(os.Interrupt)
			assert.Empty(t, following.Wait().Stderr)
		})
	}
}

func TestTheWaitSeesThePodsOfAMovedWorkload(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	manifest := webDeployment("", "")
	a.named("old").deploy(manifest).OK()
	moved := a.deploy(manifest, "--dangerous-ownership-override-allowed-apps", "old").OK()
	assert.Contains(t, moved.Output(), " from app 'old'\n")

	broken := strings.Replace(manifest, "example.invalid/web:1", "missing", 1)
	assert.Contains(t, a.deploy(broken, "--wait", "--wait-image-timeout=1s").Exits(1).Output(), "ImagePullBackOff")
}

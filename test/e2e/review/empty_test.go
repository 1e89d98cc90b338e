package review

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestAnEmptyValueTurnsNoSafeguardOff(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Davit("deploy", "-a", "app", "-y", "-f", h.Manifest(reviewedConfigMap("a"))).OK()
	deploy := []string{"deploy", "-f", h.Manifest(reviewedConfigMap("b")), "--dangerous-override-ownership-of-existing-resources"}
	p := h.Proxy()
	refused := func(command []string, flags ...string) {
		for _, flag := range flags {
			assert.Contains(t, p.Davit(append(command, "-a", "app", "-y", flag, "")...).Exits(1).Stderr, "Expected "+flag+" to have a value")
		}
	}

	refused(deploy, "--expect-plan", "--chart-version", "--ownership-override-allowed-apps")
	refused([]string{"delete"}, "--expect-plan", "--diff-filter", "--filter", "--filter-name", "--filter-age")
	refused([]string{"rollback"}, "--expect-plan")

	assert.Empty(t, p.Requests(harness.Writes))
	h.Davit(append(deploy, "-a", "app", "--diff-run", "--diff-exit-status", "--diff-filter", "")...).Exits(3)
	h.Davit("inspect", "-a", "app", "--filter-name", "").OK()
}

package resource_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/resource"
)

func TestNearMiss(t *testing.T) {
	known := strings.Fields("data stringData replicas resources env envFrom ip imagePullPolicy port ports name minReplicas maxReplicas")
	for name, want := range map[string]string{
		"dta": "data", "daat": "data", "Data": "data", "stringdata": "stringData", "string_data": "stringData",
		"replica": "replicas", "resource": "resources", "envs": "env", "IP": "ip", "imagePulPolcy": "imagePullPolicy",
		"maxReplica": "maxReplicas", "portt": "port",
		"id": "", "namespace": "", "metadata": "", "pullPolicy": "", "": "", strings.Repeat("a", 1<<20): "",
	} {
		assert.Equal(t, want, resource.NearMiss(name, slices.Values(known)), "%.20s", name)
	}
}

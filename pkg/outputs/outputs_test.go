package outputs

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sample"
)

func defaultMasker() *mask.Masker { return mask.New(config.Default().MaskRules) }

const gateway = `{"apiVersion": "example.test/v1", "kind": "Gateway", "metadata": {"name": "edge", "labels": {"b": "2", "a": "1", "c": "3", "x.y/z": "4"}},
	"spec": {"ports": [{"port": 80}, {"name": "a b", "port": 443}], "big": 9007199254740993, "ratio": 0.5, "on": false, "none": null, "empty": ""}}`

func TestReadingOutputs(t *testing.T) {
	live := sample.Object(t, gateway)
	for path, want := range map[string][2]string{
		"{.metadata.name}":                            {"string", "edge"},
		".metadata.name":                              {"string", "edge"},
		"metadata.name":                               {"string", "edge"},
		"{metadata.name}":                             {"string", "edge"},
		"$.metadata.name\n":                           {"string", "edge"},
		"..ratio":                                     {"number", "0.5"},
		`.metadata.labels.x\.y/z`:                     {"string", "4"},
		`.spec.ports[?(@.name == "a b")].port`:        {"number", "443"},
		"{.spec.big}":                                 {"number", "9007199254740993"},
		"{.spec.on}":                                  {"boolean", "false"},
		"{.spec.empty}":                               {"string", ""},
		"{.spec.ports[0]}":                            {"object", `{"port":80}`},
		"{.spec.ports[*].port}":                       {"array", "[80,443]"},
		"{.metadata.labels.*}":                        {"array", `["1","2","3","4"]`},
		"all: {.metadata.labels.*}":                   {"string", "all: 1 2 3 4"},
		"{range .spec.ports[*]}{.name}:{.port};{end}": {"string", ":80;a b:443;"},
		"{.spec.none}":                                {},
		"{.status.ip}":                                {},
		"{.spec.ports[2].port}":                       {},
		"http://{.status.ip}:{.spec.ports[0].port}":   {},
		"{range .status.ips[*]}{@}{end}":              {},
	} {
		require.NoError(t, checkPath(path), path)
		read := Read(app.Output{Path: path}, live, defaultMasker())
		assert.Equal(t, want, [2]string{read.Type, read.Value}, path)
		assert.False(t, read.Sensitive, path)
	}
}

func TestARangeOverAMapIsNotTakenForSensitive(t *testing.T) {
	for range 20 {
		assert.Len(t, Read(app.Output{Path: "{range .metadata.labels.*}{@}{end}"}, sample.Object(t, gateway), defaultMasker()).Value, 4)
	}
}

func TestFaultyPaths(t *testing.T) {
	for _, path := range []string{
		"", "{}", "{.}", "not a path", ".spec[", "{.spec", ".spec}", "{.spec.}", "{.ports[x]}", "{.ports[?(@.port=80)]}",
		"{.ports[?(name=='x')]}", "{.a}{end}", "{.a} {b}", "{[0]}", "{.a[?(@.b==]}",
	} {
		assert.Error(t, checkPath(path), path)
	}
}

func TestDeclaredOutputsNeedAName(t *testing.T) {
	for annotation, valid := range map[string]bool{"davit.dev/output.db_url.v2": true, "davit.dev/output": false, "davit.dev/output.": false, "davit.dev/output.a,b": false} {
		_, err := Declared([]*resource.Object{sample.Object(t, gateway).WithAnnotation(annotation, ".spec")})
		assert.Equal(t, valid, err == nil, annotation)
	}
}

func TestASecretsDataIsSensitiveBeforeItExists(t *testing.T) {
	secret := sample.Object(t, `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}}`)
	read := Read(app.Output{Resource: secret.Ref(), Path: "{.data.token}"}, secret, defaultMasker())
	assert.True(t, read.Sensitive && read.Absent())
}

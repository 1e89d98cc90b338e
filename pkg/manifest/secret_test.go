package manifest

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	secretHeader = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n"
	ciphertext   = "ENC[AES256_GCM,data:canary==,iv:aXY=,tag:dGFn,type:str]"
	sopsMetadata = "sops:\n  mac: " + ciphertext + "\n  version: 3.9.0\n"
)

func TestMisreadSecretValuesAreRefused(t *testing.T) {
	for entries, want := range map[string]string{
		"key: &canary":                   `in.yml:5: YAML reads the value of "key" in this Secret as an anchor`,
		"key: &canary rest":              "as an anchor",
		"key: !canary":                   "as a tag",
		"key: !!canary":                  "as a tag",
		"key: ! canary":                  "as a tag",
		"key: !vault |\n    canary":      "as a tag",
		"key: #canary":                   "as a comment",
		"a: b\n  <<: {key: !canary x}":   "in.yml:6: YAML reads",
		"<<: [{a: b}, {key: &canary x}]": "as an anchor",
		"{key:canary}":                   "in.yml:5: a key of this Secret is not valid",
		"{key: abc,canary}":              "in.yml:5: a key of this Secret has no value",
		"{key: abc,canary,x: y}":         "in.yml:5: a key of this Secret has no value",
		"a: b\n  pass=canary: x":         "in.yml:6: a key of this Secret is not valid",
		"pass=canary: !x y":              "in.yml:5: a key of this Secret is not valid",
		"pass=canary: {a: b}":            "in.yml:5: a key of this Secret is not valid",
		"key: " + ciphertext:             "is encrypted with sops",
		"key: " + base64.StdEncoding.EncodeToString([]byte(ciphertext)): "is encrypted with sops",
	} {
		for _, field := range []string{"data", "stringData"} {
			_, err := Parse("in.yml", []byte(secretHeader+field+":\n  "+entries+"\n"))
			require.ErrorContains(t, err, want, entries)
			assert.NotContains(t, err.Error(), "canary")
		}
	}
	_, err := Parse("in.yml", []byte("kind: List\nshared: &shared {key: !canary x}\nitems:\n- {apiVersion: v1, kind: Secret, data: *shared}"))
	assert.ErrorContains(t, err, "in.yml:2: YAML reads")
}

func TestDeliberateSecretValuesAreRead(t *testing.T) {
	for entries, want := range map[string]any{
		"first: &shared abc\n  key: *shared": "abc",
		"key: &unused 'abc'":                 "abc",
		"key: '&abc'":                        "&abc",
		"{key: 'a,b', other: ''}":            "a,b",
		"key: a&b!c#d":                       "a&b!c#d",
		"key: !!str 123":                     "123",
		"key: !!binary YWJj":                 "abc",
		"key: # filled in by the operator":   nil,
		"key: abc #note":                     "abc",
		"key: 'a: " + ciphertext + "'":       "a: " + ciphertext,
	} {
		secret := mustParse(t, secretHeader+"stringData:\n  "+entries+"\n").Objects()[0]
		assert.Equal(t, want, resource.Map(secret.Tree(), "stringData")["key"], entries)
	}
}

func TestSopsDocumentsAreRefused(t *testing.T) {
	for _, text := range []string{
		secretHeader + sopsMetadata,
		yamlA + sopsMetadata,
		"apiVersion: " + ciphertext + "\nkind: " + ciphertext + "\n" + sopsMetadata,
		"apiVersion: example.com/v1\nkind: Login\n" + sopsMetadata,
		"kind: List\nitems: []\n" + sopsMetadata,
		`{"data": "` + ciphertext + `", "sops": {"mac": "x"}}`,
	} {
		_, err := Parse("in.yml", []byte(text))
		assert.ErrorContains(t, err, "in.yml:1: this document is encrypted with sops", text)
	}
}

func TestAnOperatorMayDecryptInTheCluster(t *testing.T) {
	text := "apiVersion: example.com/v1\nkind: SopsSecret\nspec: {key: '" + ciphertext + "'}\n" + sopsMetadata
	assert.Len(t, mustParse(t, text).Objects(), 1)
}

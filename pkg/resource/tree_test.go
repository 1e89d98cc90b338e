package resource_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/resource"
)

func TestGettersGiveZeroForAnotherType(t *testing.T) {
	tree := parse(t, `{"a":{"text":"x","list":["y",1,{}],"null":null}}`).Tree()
	assert.Equal(t, "x", resource.String(tree, "a", "text"))
	assert.Zero(t, resource.Int(tree, "a", "text"))
	assert.Nil(t, resource.Map(tree, "a", "text", "deeper"))
	assert.Equal(t, []string{"y"}, resource.Strings(tree, "a", "list"))
	assert.Equal(t, []resource.Tree{{}}, resource.Maps(tree, "a", "list"))
	assert.False(t, resource.Has(tree, "a", "null"))
	_, found := resource.Get(tree, "a", "null")
	assert.True(t, found)
}

func TestEqualTellsEmptyValuesApart(t *testing.T) {
	texts := []string{`{}`, `{"a":null}`, `{"a":{}}`, `{"a":[]}`, `{"a":""}`, `{"a":0}`, `{"a":false}`, `{"a":[null]}`}
	for _, a := range texts {
		for _, b := range texts {
			left, right := parse(t, a).Tree(), parse(t, b).Tree()
			assert.Equal(t, a == b, resource.Equal(left, right), "%s and %s", a, b)
			assert.Equal(t, a == b || b == `{}`, resource.Contains(left, right), "%s and %s", a, b)
		}
	}
}

func TestMapLeaves(t *testing.T) {
	tree := parse(t, `{"a":[1,{"b":null}],"c":{}}`).Tree()
	assert.JSONEq(t, `{"a":["x",{"b":"x"}],"c":{}}`, string(resource.JSON(resource.MapLeaves(tree, func(any) any { return "x" }))))
	assert.JSONEq(t, `{"a":[1,{"b":null}],"c":{}}`, string(resource.JSON(tree)))
}

func TestJSONKeepsNumbersAndText(t *testing.T) {
	tree := parse(t, `{"whole":2.0,"big":9007199254740993,"half":0.5,"text":"\u00e9\n\"<"}`).Tree()
	assert.Equal(t, resource.Tree{"whole": int64(2), "big": int64(9007199254740993), "half": 0.5, "text": "é\n\"<"}, tree)
	assert.Equal(t, `{"big":9007199254740993,"half":0.5,"text":"é\n\"<","whole":2}`, string(resource.JSON(tree)))
}

func TestMalformedJSONIsAnError(t *testing.T) {
	for _, text := range []string{``, `[]`, `{`, `{"a"`, `{"a":[1,`, `{1:2}`, `{"a":1e999}`, `{"metadata":{"managedFields":[`} {
		_, err := resource.ParseObject([]byte(text))
		assert.Error(t, err, text)
	}
}

func TestDecoderSetsManagedFieldsAside(t *testing.T) {
	decoder := resource.NewStreamDecoder(strings.NewReader(
		`{"kind":"Partial","metadata":{"managedFields":[1]},"spec":{"metadata":{"managedFields":2}}} {"metadata":{}}`))
	first, err := decoder.Object("v1", "Pod")
	require.NoError(t, err)
	second, err := decoder.Object("", "")
	require.NoError(t, err)
	_, err = decoder.Object("", "")
	require.ErrorIs(t, err, io.EOF)

	assert.JSONEq(t, `{"apiVersion":"v1","kind":"Pod","metadata":{},"spec":{"metadata":{"managedFields":2}}}`, string(resource.JSON(first.Tree())))
	assert.Equal(t, []any{int64(1)}, first.Managers())
	assert.Empty(t, second.Managers())
}

func TestYAMLIsLaidOutAsKubectlDoes(t *testing.T) {
	text, err := resource.YAML(parse(t, `{"b":["yes","1",1],"a":{"empty":{},"lines":"x\ny\n"}}`).Tree())
	require.NoError(t, err)
	assert.Equal(t, "a:\n  empty: {}\n  lines: |\n    x\n    y\nb:\n- \"yes\"\n- \"1\"\n- 1\n", string(text))
}

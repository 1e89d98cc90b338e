package resource_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/resource"
)

const ports = `{"ports":[{"name":"a","port":1},{"name":"b"},"text"],"x.y":null}`

func regexPart(pattern string) resource.Part {
	return resource.Part{Type: resource.PartRegex, Regex: regexp.MustCompile(pattern)}
}

func TestVisit(t *testing.T) {
	tree := parse(t, ports).Tree()
	for name, tt := range map[string]struct {
		path resource.Path
		want []string
	}{
		"ports[*].name":   {resource.NewPath("ports", "*", "name"), []string{`ports[0].name "a"`, `ports[1].name "b"`}},
		"ports[0][/^p/]":  {resource.NewPath("ports").Append(resource.IndexPart(0), regexPart("^p")), []string{"ports[0].port 1"}},
		`["x.y"]`:         {resource.NewPath("x.y"), []string{`["x.y"] null`}},
		"ports[3]":        {resource.NewPath("ports").Append(resource.IndexPart(3)), nil},
		"ports.name":      {resource.NewPath("ports", "name"), nil},
		`["x.y"][*].name`: {resource.NewPath("x.y", "*", "name"), nil},
	} {
		var got []string
		tt.path.Visit(tree, func(field resource.Path, value any) {
			got = append(got, field.String()+" "+string(resource.JSON(value)))
		})
		assert.Equal(t, tt.want, got, name)
		assert.Equal(t, name, tt.path.String())
	}
}

func TestUpdateAndRemoveCopy(t *testing.T) {
	tree, names := parse(t, ports).Tree(), resource.NewPath("ports", "*", "name")
	updated := names.Update(tree, func(_ resource.Path, value any) (any, bool) { return "c", value == "b" })
	assert.JSONEq(t, `{"ports":[{"name":"a","port":1},{"name":"c"},"text"],"x.y":null}`, string(resource.JSON(updated)))
	assert.JSONEq(t, `{"ports":[{"port":1},{},"text"],"x.y":null}`, string(resource.JSON(names.Remove(tree))))
	assert.JSONEq(t, `{"x.y":null}`, string(resource.JSON(resource.Path{regexPart("^p")}.Remove(tree))))
	assert.JSONEq(t, ports, string(resource.JSON(tree)))
}

func TestOverlaps(t *testing.T) {
	path, first := resource.NewPath("ports", "*", "name"), resource.NewPath("ports").Append(resource.IndexPart(0))
	assert.True(t, path.Overlaps(first))
	assert.True(t, path.Overlaps(first.Append(resource.KeyPart("name"), resource.KeyPart("inner"))))
	assert.False(t, path.Overlaps(first.Append(resource.KeyPart("port"))))
	assert.False(t, path.Overlaps(resource.NewPath("ports", "name")))
}

package handover

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/sample"
)

func TestPatch(t *testing.T) {
	for _, test := range []struct {
		from, to string
		want     []string
	}{
		{"{a: 1}", "{a: 1}", nil},
		{"{a: 1}", "{a: 2}", []string{"test /a", "replace /a"}},
		{"{a: 1}", "{b: 1}", []string{"test /a", "remove /a", "test /b", "replace /b?"}},
		{"{a/b~c: {d: 1}}", "{a/b~c: {}}", []string{"test /a~1b~0c/d", "remove /a~1b~0c/d"}},
		// Each removal shifts the next item into the same position.
		{"{a: [1, 2, 3]}", "{a: [1]}", []string{"test /a/1", "remove /a/1", "test /a/1", "remove /a/1"}},
	} {
		var operations patch
		operations.compare("", sample.Object(t, test.from).Tree(), sample.Object(t, test.to).Tree())
		var got []string
		for _, op := range operations {
			got = append(got, fmt.Sprintf("%s %s", op.Type, op.Path))
		}
		assert.Equal(t, test.want, got, "%s to %s", test.from, test.to)
	}
}

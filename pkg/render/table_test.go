package render

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAgeHasOneUnit(t *testing.T) {
	const day = 24 * time.Hour
	for ago, want := range map[time.Duration]string{
		-time.Hour: "0s", 3 * time.Minute: "3m", 90 * time.Minute: "1h", 47 * time.Hour: "1d", 364 * day: "364d", 800 * day: "2y",
	} {
		assert.Equal(t, want, age(time.Now().Add(-ago)), ago)
	}
	assert.Empty(t, age(time.Time{}))
}

func TestWrapBreaksAtSpacesOnly(t *testing.T) {
	for text, want := range map[string]string{
		"":                       "",
		"fits in it":             "fits in it",
		"one two three four":     "one two\nthree four",
		"a very-long-name stays": "a\nvery-long-name\nstays",
		"two\nlines":             "two\nlines",
	} {
		assert.Equal(t, want, wrap(text, 10))
	}
}

func TestFoldListBreaksPastTheWidth(t *testing.T) {
	long := strings.Repeat("n", 20)
	assert.Empty(t, foldList(nil))
	assert.Equal(t, "a,b", foldList([]string{"a", "b"}))
	assert.Equal(t, long+","+long+",\nc", foldList([]string{long, long, "c"}))
}

func TestColumnsTakeKeysAndHiding(t *testing.T) {
	headers := columns("Wait to", "[Version]", "Rs=reconcile_state")
	assert.Equal(t, []string{"wait_to", "version", "reconcile_state"}, []string{headers[0].Key, headers[1].Key, headers[2].Key})
	assert.Equal(t, []bool{false, true, false}, []bool{headers[0].Hidden, headers[1].Hidden, headers[2].Hidden})
	assert.Equal(t, "Rs", headers[2].Title)
}

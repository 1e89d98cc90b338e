package resource_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/resource"
)

func filterSamples(t testing.TB) []*resource.Object {
	return []*resource.Object{
		parse(t, `{"kind":"Secret","metadata":{"namespace":"shop","name":"login","labels":{"a":"1","b":"2"},"creationTimestamp":"2030-01-01T11:00:00Z"}}`),
		parse(t, `{"kind":"Service","metadata":{"namespace":"shop","name":"web","labels":{"a":"1"},"creationTimestamp":"2030-01-01T11:59:00Z"}}`),
		parse(t, `{"kind":"Namespace","metadata":{"name":"shop"}}`),
	}
}

func matching(t *testing.T, filter *resource.Filter) string {
	t.Helper()
	var names []string
	for _, obj := range filterSamples(t) {
		if filter.Matches(obj) {
			names = append(names, obj.Name())
		}
	}
	return strings.Join(names, " ")
}

func TestParseFilter(t *testing.T) {
	for text, want := range map[string]string{
		``:                               "login web shop",
		`{}`:                             "",
		`{"and":[]}`:                     "",
		`{"resource":{}}`:                "login web shop",
		`{"RESOURCE":{"Kinds":["Se%"]}}`: "login web",
		`{"resource":{"names":["web","shop"],"namespaces":["shop"]}}`:               "web",
		`{"resource":{"kindNames":["Secret/login","Service/*"]}}`:                   "login",
		`{"resource":{"kindNamespaces":["Namespace/","Service/shop"]}}`:             "web shop",
		`{"resource":{"kindNsNames":["Namespace//shop"]}}`:                          "shop",
		`{"resource":{"labels":["a=1,b=2","!a"]}}`:                                  "login shop",
		`{"resource":{"createdAtAfterTime":"2030-01-01T11:30:00Z"}}`:                "web",
		`{"not":{"resource":{"names":["web"]}}}`:                                    "login shop",
		`{"or":[{"resource":{"names":["web"]}},{"resource":{"names":["shop"]}}]}`:   "web shop",
		`{"and":[{"resource":{"labels":["a"]}},{"resource":{"labels":["!b"]}}]}`:    "web",
		`{"not":{"resource":{"names":["web"]}},"resource":{"namespaces":["shop"]}}`: "login",
	} {
		filter, err := resource.ParseFilter(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, matching(t, filter), text)
	}
}

func TestMalformedFiltersAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"resource":{"kind":["Secret"]}}`:                  `unknown field "kind"`,
		`{"not":{"resources":{}}}`:                          `unknown field "resources"`,
		`{"or":[{"not":{"resource":{"labels":["a in"]}}}]}`: `label filter "a in"`,
		`{"resource":{"kinds":"Secret"}}`:                   "kinds",
		`{} {}`:                                             "unexpected text",
		` `:                                                 "parsing filter",
	} {
		_, err := resource.ParseFilter(text)
		assert.ErrorContains(t, err, want, text)
	}
	for text, want := range map[string]string{
		`{"and":[{"ops":["create"]}]}`:             `unknown op "create" (known: add, update, delete, keep, exists, noop)`,
		`{"op":["add"]}`:                           `unknown field "op"`,
		`{"existingResource":{"labels":["a in"]}}`: `label filter "a in"`,
	} {
		_, err := resource.ParseChangeFilter(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestEmptySelectionGivesNoFilter(t *testing.T) {
	filter, err := resource.NewFilter(resource.Selection{Kinds: []string{}})
	require.NoError(t, err)
	assert.Nil(t, filter)
}

func TestAge(t *testing.T) {
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	for age, want := range map[string]string{"5m+": "login shop", "5m-": "web", "": "login web shop"} {
		var selection resource.Selection
		require.NoError(t, selection.SetAge(age, noon))
		filter, err := resource.NewFilter(selection)
		require.NoError(t, err)
		assert.Equal(t, want, matching(t, filter), age)
	}
	for _, age := range []string{"5m", "5ms", "+", "-5m+", "soon-"} {
		assert.ErrorContains(t, new(resource.Selection).SetAge(age, noon), "example: 5m+", age)
	}
}

func TestMatchWildcard(t *testing.T) {
	for pattern, want := range map[string]bool{
		"web-1": true, "%": true, "**": true, "web%": true, "*-1": true, "%b-*": true,
		"": false, "web": false, "Web*": false, "w*1": false, "*web": false, "!other": false,
	} {
		assert.Equal(t, want, resource.MatchWildcard(pattern, "web-1"), pattern)
	}
}

func TestChangeFilter(t *testing.T) {
	samples := filterSamples(t)
	for text, want := range map[string][3]bool{
		``:                         {true, true, true},
		`{}`:                       {true, true, true},
		`{"ops":["add","delete"]}`: {true, false, true},
		`{"not":{"ops":["add"]}}`:  {false, true, true},
		`{"newResource":{}}`:       {true, true, false},
		`{"existingResource":{"kinds":["Service"]}}`:                      {false, true, false},
		`{"ops":["add"],"newResource":{"labels":["a"]}}`:                  {true, false, false},
		`{"or":[{"ops":["delete"]},{"newResource":{"names":["login"]}}]}`: {true, false, true},
	} {
		filter, err := resource.ParseChangeFilter(text)
		require.NoError(t, err, text)
		got := [3]bool{filter.Matches("add", samples[0], nil), filter.Matches("update", samples[1], samples[1]), filter.Matches("delete", nil, samples[2])}
		assert.Equal(t, want, got, text)
	}
}

// FuzzFilters checks that whatever parses can be used, and that "not" inverts it.
func FuzzFilters(f *testing.F) {
	f.Add(`{"and":[{"resource":{"kinds":["%","*a"],"labels":["a in (1),!c"]}},{"not":{}}]}`)
	f.Add(`{"or":[{"ops":["add"]},{"existingResource":{"createdAtBeforeTime":"2030-01-01T11:30:00Z"}},null]}`)
	samples := filterSamples(f)
	f.Fuzz(func(t *testing.T, text string) {
		plain, inverse := `{"and":[`+text+`]}`, `{"not":{"and":[`+text+`]}}`
		if _, err := resource.ParseFilter(text); err == nil && text != "" {
			filter, _ := resource.ParseFilter(plain)
			inverted, _ := resource.ParseFilter(inverse)
			for _, obj := range samples {
				assert.NotEqual(t, filter.Matches(obj), inverted.Matches(obj))
			}
		}
		if filter, err := resource.ParseChangeFilter(text); err == nil {
			inverted, _ := resource.ParseChangeFilter(inverse)
			assert.NotEqual(t, filter.Matches("add", samples[0], nil), inverted.Matches("add", samples[0], nil))
		}
	})
}

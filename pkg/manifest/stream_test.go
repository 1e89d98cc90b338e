package manifest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestOnlyStreamsLookTruncated(t *testing.T) {
	for text, want := range map[string]Truncation{
		"":                                  EmptyStream,
		"# nothing\n":                       NotTruncated,
		two:                                 NotTruncated,
		strings.ReplaceAll(two, "\n", "\r"): NotTruncated,
		utf16(unicode.LittleEndian, two):    NotTruncated,
		strings.TrimSpace(two):              EndsMidLine,
		two + "---":                         EndsMidLine,
		jsonA + "\n" + jsonB:                EndsMidLine,
		"[" + jsonA + "]":                   NotTruncated,
		`{"kind":"List","items":[]}`:        NotTruncated,
		"[" + jsonA + "]\n[" + jsonB + "]":  EndsMidLine,
		"kind: List\nitems:\n- " + jsonA:    EndsMidLine,
	} {
		inFolder(t, map[string]string{"file.yml": text})
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }))
		in, err := Read(t.Context(), []string{"-", server.URL, "file.yml"}, strings.NewReader(text))
		server.Close()

		require.NoError(t, err, text)
		assert.Equal(t, want, in.Files[0].Truncation, "stdin: %q", text)
		assert.Equal(t, want, in.Files[1].Truncation, "URL: %q", text)
		assert.Equal(t, NotTruncated, in.Files[2].Truncation, "file: %q", text)
	}
}

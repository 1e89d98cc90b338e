package manual

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

var update = flag.Bool("update", false, "rewrite the README's summary and docs/plan.png")

// Each sandbox has another port.
var address = regexp.MustCompile(`127\.0\.0\.1:\d+`)

func TestReadmeShowsRealOutput(t *testing.T) {
	h := harness.New(t)
	shell := reader(t, h)
	readme := read(t, h.Repo("README.md"))
	shown := steps(readme)
	require.Len(t, shown, 1)
	preview := shown[0]

	shell("davit deploy -a hello -f examples/hello/v1 -y").OK()
	defer func() { shell("davit delete -a hello -y").OK() }()
	summary := shell(preview.command).OK().Stdout
	if !*update {
		assert.Equal(t, address.ReplaceAllString(summary, ""), address.ReplaceAllString(preview.shown, ""), "run: make readme")
		return
	}

	readme = strings.Replace(readme, preview.command+"\n"+preview.shown, preview.command+"\n"+summary, 1)
	require.NoError(t, os.WriteFile(h.Repo("README.md"), []byte(readme), 0o644))
	page := shell(strings.Replace(preview.command, "-o summary", "-o html", 1)).OK().Stdout
	screenshot(t, h, h.File("plan.html", page), h.Repo("docs/plan.png"))
}

func screenshot(t *testing.T, h *harness.Env, page, picture string) {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	require.NoError(t, err)
	args := []string{
		"--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + filepath.Join(h.Dir, "chromium"),
		"--hide-scrollbars", "--disable-lcd-text", "--window-size=1200,960", "--force-device-scale-factor=0.75",
		"--screenshot=" + picture, "file://" + page,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	h.Command(chromium, args...).OK()
}

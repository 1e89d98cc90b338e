package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// DefaultKubernetes is the release of the control plane unless $DAVIT_SANDBOX_KUBERNETES names another, and always that of kubectl.
const DefaultKubernetes = "1.34.3"

// Kubernetes returns the release that sandboxes run.
func Kubernetes() (*version.Version, error) {
	release, err := version.ParseSemantic(cmp.Or(os.Getenv("DAVIT_SANDBOX_KUBERNETES"), DefaultKubernetes))
	if err != nil {
		return nil, fmt.Errorf("DAVIT_SANDBOX_KUBERNETES must name a release such as %s: %w", DefaultKubernetes, err)
	}
	return release, nil
}

// controlPlane builds the releases that conda-forge does not have.
func controlPlane(release *version.Version) source {
	src := source{name: "kubernetes", pins: release.String(), programs: []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}}
	if hasConda() {
		src.recipes = append(src.recipes, func(_ context.Context, dir string) ([]step, error) {
			return []step{condaCreate("Kubernetes "+release.String(), dir, "kubernetes-server=="+release.String())}, nil
		})
	}
	src.recipes = append(src.recipes, buildKubernetes(release, src.programs...))
	return src
}

func kubectlFromSource() source {
	build := buildKubernetes(version.MustParseSemantic(DefaultKubernetes), "kubectl")
	return source{name: "kubectl", pins: DefaultKubernetes, programs: []string{"kubectl"}, recipes: []recipe{build}}
}

func buildKubernetes(release *version.Version, commands ...string) recipe {
	return func(ctx context.Context, dir string) ([]step, error) {
		module := filepath.Join(dir, "module")
		if err := writeModule(ctx, module, release); err != nil {
			return nil, err
		}
		var steps []step
		for _, name := range commands {
			program := goProgram{name, "k8s.io/kubernetes/cmd/" + name}
			steps = append(steps, goBuild(module, dir, program, "-mod=mod", "-ldflags=-s -w "+versionStamp(release)))
		}
		return steps, nil
	}
}

var stagingModule = regexp.MustCompile(`(?m)^\s*(k8s\.io/\S+) => \./staging/`)

// writeModule writes a module that can build a release. Kubernetes names its staging modules at v0.0.0,
// so each is replaced by the version that was published with the release.
func writeModule(ctx context.Context, dir string, release *version.Version) error {
	described, err := exec.CommandContext(ctx, "go", "list", "-m", "-json", "k8s.io/kubernetes@v"+release.String()).CombinedOutput()
	if err != nil {
		return fmt.Errorf("finding Kubernetes %s: %w\n%s", release, err, described)
	}
	var upstream struct{ GoMod, GoVersion string }
	if err := json.Unmarshal(described, &upstream); err != nil {
		return err
	}
	upstreamMod, err := os.ReadFile(upstream.GoMod)
	if err != nil {
		return err
	}
	mod := fmt.Sprintf("module sandbox\ngo %s\nrequire k8s.io/kubernetes v%s\n", upstream.GoVersion, release)
	for _, match := range stagingModule.FindAllStringSubmatch(string(upstreamMod), -1) {
		mod += fmt.Sprintf("replace %[1]s => %[1]s v%[2]s\n", match[1], release.WithMajor(0))
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "go.mod"), []byte(mod), 0o644)
}

// versionStamp sets what Kubernetes' release scripts would; clients refuse a server without it.
func versionStamp(release *version.Version) string {
	var flags []string
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		flags = append(flags, fmt.Sprintf("-X %[1]s.gitVersion=v%[2]s -X %[1]s.gitMajor=%[3]d -X %[1]s.gitMinor=%[4]d",
			pkg, release, release.Major(), release.Minor()))
	}
	return strings.Join(flags, " ")
}

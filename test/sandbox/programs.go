package sandbox

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// The modules under programs/ pin the same releases of Kubernetes and Helm.
const (
	kubernetesVersion = "1.34.3"
	helmVersion       = "4.2.0"
	helm3Version      = "3.19.0"
	kustomizeVersion  = "5.7.1"
)

// Programs maps a program's name to its path. Helm 4 is "helm", and Helm 3 "helm3".
type Programs map[string]string

// A source puts some programs into the bin folder of a cache entry.
type source struct {
	name     string
	pins     string // other pins mean another cache entry
	programs []string
	steps    func(dir string) []step
}

type step struct {
	title   string
	dir     string
	command []string
}

// Install returns the control plane's programs, first fetching or building those that are not cached.
// The cache is $DAVIT_SANDBOX_CACHE, or else a folder under the user's cache; processes may share it.
func Install(ctx context.Context, progress io.Writer) (Programs, error) {
	cache := os.Getenv("DAVIT_SANDBOX_CACHE")
	if cache == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil, err
		}
		cache = filepath.Join(base, "davit-sandbox")
	}
	cache, err := filepath.Abs(cache)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return nil, err
	}
	all, err := sources()
	if err != nil {
		return nil, err
	}
	programs := Programs{}
	for _, src := range all {
		dir := filepath.Join(cache, fmt.Sprintf("%s-%.6x", src.name, sha256.Sum256([]byte(src.pins))))
		if err := src.install(ctx, dir, progress); err != nil {
			return nil, err
		}
		for _, name := range src.programs {
			programs[name] = filepath.Join(dir, "bin", name)
		}
	}
	return programs, nil
}

// Root returns the top of the checkout that holds the working directory.
func Root() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the checkout: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(out))), nil
}

func sources() ([]source, error) {
	// Packaged etcd is too old for the streaming lists that kwok asks for, and kwok is not packaged.
	etcd, err := fromModule("etcd", "", goProgram{"etcd", "go.etcd.io/etcd/server/v3"})
	if err != nil {
		return nil, err
	}
	kwok, err := fromModule("kwok", "", goProgram{"kwok", "sigs.k8s.io/kwok/cmd/kwok"})
	if err != nil {
		return nil, err
	}
	names := []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"}
	if _, err := exec.LookPath("micromamba"); err == nil {
		return []source{etcd, kwok, fromConda(append(names, "helm")), renderersFromConda()}, nil
	}
	helm, err := fromModule("helm", "", goProgram{"helm", "helm.sh/helm/v4/cmd/helm"})
	if err != nil {
		return nil, err
	}
	helm3, err := fromModule("helm3", "", goProgram{"helm3", "helm.sh/helm/v3/cmd/helm"})
	if err != nil {
		return nil, err
	}
	commands := []goProgram{{"kustomize", "sigs.k8s.io/kustomize/kustomize/v5"}}
	for _, name := range names {
		commands = append(commands, goProgram{name, "k8s.io/kubernetes/cmd/" + name})
	}
	kubernetes, err := fromModule("kubernetes", versionStamp(), commands...)
	return []source{etcd, kwok, kubernetes, helm, helm3}, err
}

// versionStamp sets what Kubernetes' release scripts would; clients refuse a server without it.
func versionStamp() string {
	parts := strings.Split(kubernetesVersion, ".")
	var flags []string
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		flags = append(flags, fmt.Sprintf("-X %[1]s.gitVersion=v%[2]s -X %[1]s.gitMajor=%[3]s -X %[1]s.gitMinor=%[4]s",
			pkg, kubernetesVersion, parts[0], parts[1]))
	}
	return strings.Join(flags, " ")
}

func fromConda(programs []string) source {
	packages := []string{
		"kubernetes-server=" + kubernetesVersion, "kubernetes-client=" + kubernetesVersion, "kubernetes-helm=" + helmVersion,
	}
	return source{name: "conda", pins: strings.Join(packages, " "), programs: programs, steps: func(dir string) []step {
		return []step{{title: "installing Kubernetes and Helm from conda-forge", command: condaCreate(dir, packages)}}
	}}
}

// renderersFromConda has a prefix of its own, as both releases of Helm are one package.
func renderersFromConda() source {
	packages := []string{"kubernetes-helm=" + helm3Version, "kustomize=" + kustomizeVersion}
	return source{name: "renderers", pins: strings.Join(packages, " "), programs: []string{"helm3", "kustomize"}, steps: func(dir string) []step {
		return []step{
			{title: "installing Helm 3 and kustomize from conda-forge", command: condaCreate(dir, packages)},
			{title: "naming Helm 3", dir: filepath.Join(dir, "bin"), command: []string{"ln", "-s", "helm", "helm3"}},
		}
	}}
}

func condaCreate(prefix string, packages []string) []string {
	return append([]string{"micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "-c", "conda-forge"}, packages...)
}

type goProgram struct{ name, pkg string }

func fromModule(name, ldflags string, programs ...goProgram) (source, error) {
	root, err := Root()
	if err != nil {
		return source{}, err
	}
	module := filepath.Join(root, "test", "sandbox", "programs", name)
	pins, err := os.ReadFile(filepath.Join(module, "go.mod"))
	if err != nil {
		return source{}, fmt.Errorf("the sandbox starts only inside davit's checkout: %w", err)
	}
	src := source{name: name, pins: string(pins) + ldflags}
	for _, program := range programs {
		src.programs = append(src.programs, program.name)
	}
	src.steps = func(dir string) (steps []step) {
		for _, program := range programs {
			steps = append(steps, step{
				title:   "building " + program.name + " from source",
				dir:     module,
				command: []string{"go", "build", "-ldflags=-s -w " + ldflags, "-o", filepath.Join(dir, "bin", program.name), program.pkg},
			})
		}
		return steps
	}
	return src, nil
}

func (src source) install(ctx context.Context, dir string, progress io.Writer) error {
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	complete := filepath.Join(dir, "complete")
	for waited := false; !exists(complete); waited = true {
		if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
			break
		}
		if !waited {
			fmt.Fprintf(progress, "sandbox: waiting for another process that is installing %s\n", src.name)
		}
		if err := pause(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
	if exists(complete) {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for _, s := range src.steps(dir) {
		if err := s.run(ctx, progress); err != nil {
			return err
		}
	}
	return os.WriteFile(complete, nil, 0o644)
}

func (s step) run(ctx context.Context, progress io.Writer) error {
	fmt.Fprintf(progress, "sandbox: %s (only needed once)\n", s.title)
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, s.command[0], s.command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, &output, &output
	cmd.Env = append(os.Environ(), "GOWORK=off")
	done := make(chan error)
	go func() { done <- cmd.Run() }()
	started, tick := time.Now(), time.Tick(20*time.Second)
	for {
		select {
		case <-tick:
			fmt.Fprintf(progress, "sandbox: still %s, %s so far\n", s.title, time.Since(started).Round(time.Second))
		case err := <-done:
			if err != nil {
				return fmt.Errorf("%s: %w\n%s", s.title, err, &output)
			}
			return nil
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

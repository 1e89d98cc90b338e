package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The modules under programs/ pin the same releases of Helm.
const (
	helmVersion      = "4.2.0"
	helm3Version     = "3.19.0"
	kustomizeVersion = "5.7.1"
)

func sources() ([]source, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	release, err := Kubernetes()
	if err != nil {
		return nil, err
	}
	// Packaged etcd is too old for the streaming lists that kwok asks for, and kwok is not packaged.
	pinned := []goProgram{{"etcd", "go.etcd.io/etcd/server/v3"}, {"kwok", "sigs.k8s.io/kwok/cmd/kwok"}}
	all := []source{controlPlane(release)}
	if hasConda() {
		all = append(all, clientsFromConda(), renderersFromConda())
	} else {
		all = append(all, kubectlFromSource(), kustomizeFromSource())
		pinned = append(pinned, goProgram{"helm", "helm.sh/helm/v4/cmd/helm"}, goProgram{"helm3", "helm.sh/helm/v3/cmd/helm"})
	}
	for _, program := range pinned {
		src, err := fromModule(filepath.Join(root, "test", "sandbox", "programs", program.name), program)
		if err != nil {
			return nil, err
		}
		all = append(all, src)
	}
	return all, nil
}

func hasConda() bool {
	_, err := exec.LookPath("micromamba")
	return err == nil
}

func clientsFromConda() source {
	packages := []string{"kubernetes-client=" + DefaultKubernetes, "kubernetes-helm=" + helmVersion}
	install := func(_ context.Context, dir string) ([]step, error) {
		return []step{condaCreate("kubectl and Helm", dir, packages...)}, nil
	}
	return source{name: "clients", pins: strings.Join(packages, " "), programs: []string{"kubectl", "helm"}, recipes: []recipe{install}}
}

// renderersFromConda has a prefix of its own, as both releases of Helm are one package.
func renderersFromConda() source {
	packages := []string{"kubernetes-helm=" + helm3Version, "kustomize=" + kustomizeVersion}
	install := func(_ context.Context, dir string) ([]step, error) {
		return []step{
			condaCreate("Helm 3 and kustomize", dir, packages...),
			{title: "naming Helm 3", dir: filepath.Join(dir, "bin"), command: []string{"ln", "-s", "helm", "helm3"}},
		}, nil
	}
	return source{name: "renderers", pins: strings.Join(packages, " "), programs: []string{"helm3", "kustomize"}, recipes: []recipe{install}}
}

func condaCreate(what, prefix string, packages ...string) step {
	command := []string{"micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "-c", "conda-forge"}
	return step{title: "installing " + what + " from conda-forge", command: append(command, packages...)}
}

func kustomizeFromSource() source {
	install := func(_ context.Context, dir string) ([]step, error) {
		command := []string{"env", "GOBIN=" + filepath.Join(dir, "bin"), "go", "install", "sigs.k8s.io/kustomize/kustomize/v5@v" + kustomizeVersion}
		return []step{{title: "building kustomize from source", command: command}}, nil
	}
	return source{name: "kustomize", pins: kustomizeVersion, programs: []string{"kustomize"}, recipes: []recipe{install}}
}

type goProgram struct{ name, pkg string }

// fromModule builds a program with the dependencies that a module pins.
func fromModule(module string, program goProgram) (source, error) {
	pins, err := os.ReadFile(filepath.Join(module, "go.mod"))
	if err != nil {
		return source{}, fmt.Errorf("the sandbox starts only inside davit's checkout: %w", err)
	}
	build := func(_ context.Context, dir string) ([]step, error) {
		return []step{goBuild(module, dir, program, "-ldflags=-s -w")}, nil
	}
	return source{name: program.name, pins: string(pins), programs: []string{program.name}, recipes: []recipe{build}}, nil
}

func goBuild(module, dir string, program goProgram, flags ...string) step {
	command := append([]string{"go", "build"}, flags...)
	command = append(command, "-o", filepath.Join(dir, "bin", program.name), program.pkg)
	return step{title: "building " + program.name + " from source", dir: module, command: command}
}

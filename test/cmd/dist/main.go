// Command dist builds release archives, each with a static binary, shell completions and the licence,
// and a file of their checksums. Run it from the top of the checkout.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

var completions = map[string]string{"bash": "davit.bash", "zsh": "_davit", "fish": "davit.fish", "powershell": "davit.ps1"}

type release struct{ version, ldflags, out string }

func main() {
	var r release
	flag.StringVar(&r.version, "version", "dev", "the version in the archives' names")
	flag.StringVar(&r.ldflags, "ldflags", "", "flags for the linker")
	flag.StringVar(&r.out, "out", "dist", "the folder to write to")
	targets := flag.String("targets", runtime.GOOS+"/"+runtime.GOARCH, "system/architecture pairs, separated by spaces")
	flag.Parse()
	if err := r.write(strings.Fields(*targets)); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func (r release) write(targets []string) error {
	shared, err := sharedFiles()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	var checksums []byte
	for _, target := range targets {
		system, architecture, _ := strings.Cut(target, "/")
		program, extension, pack := "davit", ".tar.gz", packTar
		if system == "windows" {
			program, extension, pack = "davit.exe", ".zip", packZip
		}
		binary, err := r.build(system, architecture)
		if err != nil {
			return err
		}
		archive, err := pack(append([]file{{program, 0o755, binary}}, shared...))
		if err != nil {
			return err
		}
		name := fmt.Sprintf("davit_%s_%s_%s%s", r.version, system, architecture, extension)
		if err := os.WriteFile(filepath.Join(r.out, name), archive, 0o644); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(r.out, name))
	}
	return os.WriteFile(filepath.Join(r.out, "checksums.txt"), checksums, 0o644)
}

// sharedFiles returns what every archive holds beside its binary.
func sharedFiles() ([]file, error) {
	licence, err := os.ReadFile("LICENSE")
	if err != nil {
		return nil, err
	}
	files := []file{{"LICENSE", 0o644, licence}}
	for _, shell := range slices.Sorted(maps.Keys(completions)) {
		script, err := goCommand(runtime.GOOS, runtime.GOARCH, "run", "./cmd/davit", "completion", shell).Output()
		if err != nil {
			return nil, fmt.Errorf("davit completion %s: %w", shell, err)
		}
		files = append(files, file{"completions/" + completions[shell], 0o644, script})
	}
	return files, nil
}

func (r release) build(system, architecture string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "davit-dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "davit")
	if err := goCommand(system, architecture, "build", "-ldflags="+r.ldflags, "-o", binary, "./cmd/davit").Run(); err != nil {
		return nil, fmt.Errorf("building for %s/%s: %w", system, architecture, err)
	}
	return os.ReadFile(binary)
}

func goCommand(system, architecture, verb string, args ...string) *exec.Cmd {
	cmd := exec.Command("go", append([]string{verb, "-trimpath"}, args...)...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture)
	cmd.Stderr = os.Stderr
	return cmd
}

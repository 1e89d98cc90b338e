package sandbox

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Programs maps a program's name to its path. Helm 4 is "helm", and Helm 3 "helm3".
type Programs map[string]string

// A source puts some programs into the bin folder of a cache entry.
type source struct {
	name     string
	pins     string // other pins mean another cache entry
	programs []string
	// recipes are tried in order, until one works.
	recipes []recipe
}

// A recipe returns the steps that fill a cache entry.
type recipe func(ctx context.Context, dir string) ([]step, error)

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
	var failures []error
	for _, recipe := range src.recipes {
		err := recipe.follow(ctx, dir, progress)
		if err == nil {
			return os.WriteFile(complete, nil, 0o644)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (r recipe) follow(ctx context.Context, dir string, progress io.Writer) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	steps, err := r(ctx, dir)
	if err != nil {
		return err
	}
	for _, s := range steps {
		if err := s.run(ctx, progress); err != nil {
			return err
		}
	}
	return nil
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

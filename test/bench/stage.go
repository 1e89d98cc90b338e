package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/davit-deploy/davit/test/sandbox"
)

// A stage is a cluster made ready for a scenario.
type stage struct {
	*sandbox.Sandbox
	relay   net.Listener
	audited int64 // how much of the audit log has been counted
}

func newStage(ctx context.Context, s scenario, roundTrip time.Duration) (*stage, error) {
	cluster, err := sandbox.Start(ctx, sandbox.Options{Durable: true, Audit: true})
	if err != nil {
		return nil, err
	}
	c := &stage{Sandbox: cluster}
	if err := errors.Join(s.files.write(c.Dir), c.populate(ctx, s.crowd), c.delay(roundTrip)); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *stage) close() {
	if c == nil {
		return
	}
	if c.relay != nil {
		_ = c.relay.Close()
	}
	c.Stop()
}

func (c *stage) populate(ctx context.Context, others crowd) error {
	for i := range namespaces {
		if err := c.CreateNamespace(ctx, namespace(i)); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32)
	for i := range others.size {
		group.Go(func() error {
			path, body := others.object(i)
			_, err := c.Do(ctx, http.MethodPost, path, body)
			return err
		})
	}
	return group.Wait()
}

func (c *stage) edit(ctx context.Context, edits []edit) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32)
	for _, e := range edits {
		group.Go(func() error { return c.Edit(ctx, e.path, e.manager, e.patch) })
	}
	return group.Wait()
}

func (c *stage) delay(roundTrip time.Duration) (err error) {
	if roundTrip == 0 {
		return nil
	}
	if c.relay, err = startRelay(strings.TrimPrefix(c.Server, "https://"), roundTrip); err != nil {
		return err
	}
	return os.WriteFile(c.Kubeconfig, []byte(c.KubeconfigFor(sandbox.Access{Server: "https://" + c.relay.Addr().String()})), 0o600)
}

// settle waits, for up to two minutes, until the control plane uses under a tenth of a core.
func (c *stage) settle(ctx context.Context) {
	const window, idleTicks = 300 * time.Millisecond, 3
	for deadline := time.Now().Add(2 * time.Minute); ctx.Err() == nil && time.Now().Before(deadline); {
		start := c.ticks()
		time.Sleep(window)
		if c.ticks()-start <= idleTicks {
			return
		}
	}
}

// ticks returns the components' processor time in hundredths of a second, or 0 on a system without /proc.
func (c *stage) ticks() (total int) {
	for _, pid := range c.Pids() {
		if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
			for _, field := range strings.Fields(string(stat))[13:15] {
				ticks, _ := strconv.Atoi(field)
				total += ticks
			}
		}
	}
	return total
}

// run times one step. Its requests are counted afterwards, from the audit log, so nothing stands in their way.
func (c *stage) run(ctx context.Context, t tool, s step, limit time.Duration) (sample, error) {
	output := filepath.Join(c.Dir, "output")
	result, err := timeCommand(ctx, job{Program: t.program, Args: s.args, Dir: c.Dir, Env: c.Environ(), Output: output, Limit: limit})
	if err := errors.Join(err, c.countRequests(&result)); err != nil {
		return result, err
	}
	if result.Code != 0 && result.Code != s.diffCode {
		text, _ := os.ReadFile(output)
		return result, fmt.Errorf("exit code %d after %.0f s: %s", result.Code, result.Wall, text[max(0, len(text)-500):])
	}
	return result, nil
}

func (c *stage) countRequests(result *sample) error {
	log, err := os.Open(c.AuditLog)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer log.Close()
	if _, err := log.Seek(c.audited, io.SeekStart); err != nil {
		return err
	}
	lines := bufio.NewScanner(log)
	for lines.Scan() {
		c.audited += int64(len(lines.Bytes())) + 1
		var event struct{ Verb string }
		if err := json.Unmarshal(lines.Bytes(), &event); err != nil {
			return err
		}
		result.Requests++
		if event.Verb != "get" && event.Verb != "list" && event.Verb != "watch" {
			result.Writes++
		}
	}
	return lines.Err()
}

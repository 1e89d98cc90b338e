package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// The reaper's input ends when this process stops the sandbox or dies, even by SIGKILL.
const reaperScript = `
read -r group && { read -r _; kill -s KILL -- "-$group"; }
rm -rf "$1" || { sleep 1; rm -rf "$1"; }`

// processes is one process group that cannot outlive this process, and its folder.
type processes struct {
	dir      string
	reaper   *exec.Cmd
	lifeline io.WriteCloser
	pids     []int
	running  sync.WaitGroup
	exited   func(error)
}

func newProcesses(dir string, exited func(error)) (*processes, error) {
	reaper := exec.Command("sh", "-c", reaperScript, "sh", dir)
	reaper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of reach of the terminal's Ctrl-C
	lifeline, err := reaper.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &processes{dir: dir, reaper: reaper, lifeline: lifeline, exited: exited}, reaper.Start()
}

func (p *processes) start(program string, args ...string) error {
	name := filepath.Base(program)
	log, err := os.Create(filepath.Join(p.dir, name+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	// Nothing of the user's reaches a component: no kubeconfig, proxy or ETCD_ setting.
	cmd.Env = []string{"HOME=" + p.dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if len(p.pids) > 0 {
		cmd.SysProcAttr.Pgid = p.pids[0]
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting %s: %w", name, err)
	}
	p.pids = append(p.pids, cmd.Process.Pid)
	p.running.Go(func() {
		_ = cmd.Wait() // any exit is unexpected; ProcessState describes it
		p.exited(fmt.Errorf("%s stopped (%s):\n%s", name, cmd.ProcessState, lastLines(log.Name())))
	})
	if len(p.pids) == 1 {
		_, err = fmt.Fprintln(p.lifeline, cmd.Process.Pid)
	}
	return err
}

func (p *processes) stop() {
	_ = p.lifeline.Close()
	_ = p.reaper.Wait()
	p.running.Wait()
}

func lastLines(path string) string {
	text, _ := os.ReadFile(path) // gone once the sandbox is stopped
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-10):], "\n")
}

// freeAddresses returns n distinct loopback addresses on which nothing listens.
func freeAddresses(n int) ([]*net.TCPAddr, error) {
	var addresses []*net.TCPAddr
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().(*net.TCPAddr))
	}
	return addresses, nil
}

// await repeats try until it succeeds.
func await(ctx context.Context, what string, try func() error) error {
	for {
		last := try()
		if last == nil {
			return nil
		}
		if err := pause(ctx, 25*time.Millisecond); err != nil {
			return fmt.Errorf("waiting for %s (%w): %w", what, last, err)
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

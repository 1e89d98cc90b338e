package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/render"
)

// session is one run of the program: its streams, its global flags, and what it builds from them when first needed.
type session struct {
	program        string
	stdin          io.Reader
	stdout, stderr io.Writer

	display           render.Options
	connection        cluster.Options
	debug, warnings   bool
	profile           profile
	closesWithSuccess bool
	// documentOnly keeps stdout for one document, and sends all else to stderr.
	documentOnly bool

	consoleOnce sync.Once
	theConsole  *render.Console
	// masker hides secrets in the server's warnings, once a plan has told which there are.
	masker atomic.Pointer[mask.Masker]
}

func (s *session) addGlobalFlags(flags *pflag.FlagSet) {
	flags.BoolVarP(&s.display.Yes, "yes", "y", false, "Answer yes to every prompt")
	flags.BoolVar(&s.display.JSON, "json", false, "Print everything as one JSON object")
	flags.BoolVar(&s.display.Color, "color", true, "Use colour at a terminal")
	flags.StringSliceVar(&s.display.Columns, "column", nil, "Show only these table columns, by their JSON keys")
	flags.BoolVar(&s.debug, "debug", false, "Print each API request with its duration")
	flags.BoolVar(&s.warnings, "warnings", true, "Print the API server's warnings about writes")
	flags.StringVar(&s.connection.Kubeconfig, "kubeconfig", "", "Path of the kubeconfig ($KAPP_KUBECONFIG)")
	flags.StringVar(&s.connection.Context, "kubeconfig-context", "", "Context of the kubeconfig ($KAPP_KUBECONFIG_CONTEXT)")
	flags.StringVar(&s.connection.KubeconfigYAML, "kubeconfig-yaml", "", "The kubeconfig itself, in place of a path and a context ($KAPP_KUBECONFIG_YAML)")
	flags.Float64Var(&s.connection.QPS, "kube-api-qps", 0, "Most API requests in a second, on average; 0 leaves the pace to the server")
	flags.IntVar(&s.connection.Burst, "kube-api-burst", 1000, "With --kube-api-qps, most API requests in a burst")
	flags.StringVar(&s.profile.kind, "profile", "none", "Profile the run: none, cpu, heap, goroutine, threadcreate, block or mutex")
	flags.StringVar(&s.profile.path, "profile-output", "profile.pprof", "File for the profile")
}

func (s *session) console() *render.Console {
	s.consoleOnce.Do(func() {
		out := s.stdout
		if s.documentOnly {
			out = s.stderr
		}
		s.theConsole = render.NewConsole(s.stdin, out, s.stderr, s.display)
	})
	return s.theConsole
}

// kubeconfig returns the connection's options, with the environment's in place of absent flags.
func (s *session) kubeconfig() cluster.Options {
	options := s.connection
	options.Kubeconfig = cmp.Or(options.Kubeconfig, os.Getenv("KAPP_KUBECONFIG"))
	options.Context = cmp.Or(options.Context, os.Getenv("KAPP_KUBECONFIG_CONTEXT"))
	options.KubeconfigYAML = cmp.Or(options.KubeconfigYAML, os.Getenv("KAPP_KUBECONFIG_YAML"))
	return options
}

func (s *session) connect() (*deploy.Client, error) {
	options := s.kubeconfig()
	if s.warnings {
		options.OnWarning = func(text string) {
			if masker := s.masker.Load(); masker != nil {
				text = masker.Scrub(text)
			}
			s.console().Line("Warning: " + text)
		}
	}
	options.OnWait = func(text string) { s.console().Aside(text) }
	if s.debug {
		options.OnRequest = s.debugLine
	}
	return deploy.Connect(options)
}

func (s *session) debugLine(text string) {
	line := time.Now().Format("03:04:05PM") + ": debug: " + text
	if s.console().ShowsLines() {
		s.console().Line(line)
	} else {
		s.console().Aside(line)
	}
}

// targetClient is a client that also prints the "Target cluster" line. The nodes which that line
// names are listed beside the command's own first requests, not before them.
type targetClient struct {
	*deploy.Client
	// printTarget prints the line, the first time that it is called.
	printTarget func()
}

func (s *session) open(ctx context.Context) (targetClient, error) {
	client, err := s.connect()
	if err != nil || !s.console().ShowsLines() {
		return targetClient{client, func() {}}, err
	}
	line := parallel.Start(func() (string, error) {
		text := fmt.Sprintf("Target cluster '%s'", client.Server())
		switch oldest, count := client.Nodes(ctx); {
		case count == 1:
			text += fmt.Sprintf(" (nodes: %s)", oldest)
		case count > 1:
			text += fmt.Sprintf(" (nodes: %s, %d+)", oldest, count-1)
		}
		return text, nil
	})
	return targetClient{client, sync.OnceFunc(func() {
		text, _ := line()
		s.console().Notice(text)
	})}, nil
}

// ask connects, gets one answer from the cluster, and prints the "Target cluster" line.
func ask[T any](ctx context.Context, s *session, question func(*deploy.Client) (T, error)) (answer T, err error) {
	client, err := s.open(ctx)
	if err != nil {
		return answer, err
	}
	defer client.printTarget()
	return question(client.Client)
}

// Command bench times davit beside kubectl, Helm and, when $PEER_KAPP names one, kapp, on throwaway clusters.
// It writes Markdown tables of medians to stdout and its progress to stderr.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	davit, changed                string
	tools, scenarios, apps, steps list
	roundTrips                    []time.Duration
	runs                          int
	scale                         float64
	wait                          bool
	limit                         time.Duration
}

// list is a comma-separated flag.
type list []string

func (l *list) String() string { return strings.Join(*l, ",") }

func (l *list) Set(text string) error {
	*l = strings.Split(text, ",")
	return nil
}

// selects reports whether the list, which names everything when empty, names an item.
func (l *list) selects(name string) bool { return len(*l) == 0 || slices.Contains(*l, name) }

func main() {
	serveAsStopwatch()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out, progress io.Writer) error {
	o, err := parseOptions(args, progress)
	if err != nil {
		return err
	}
	tools, err := findTools(ctx, o, progress)
	if err != nil {
		return err
	}
	chosen, err := chooseScenarios(o)
	if err != nil {
		return err
	}
	r := runner{options: o, tools: tools, progress: progress}
	writeHeading(out, o)
	davitFailed := false
	for _, s := range chosen {
		for _, roundTrip := range o.roundTrips {
			results, err := r.measure(ctx, s, roundTrip)
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			results.write(out, s, roundTrip)
			davitFailed = davitFailed || results.failed(davit)
			if s.offline {
				break
			}
		}
	}
	if davitFailed {
		return errors.New("davit failed a step")
	}
	return nil
}

func parseOptions(args []string, usage io.Writer) (options, error) {
	o := options{scenarios: list{lifeName}, apps: list{"30", "1000"}}
	roundTrips := list{"0", "20ms"}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(usage)
	flags.StringVar(&o.davit, "davit", "bin/davit", "the binary to time")
	flags.Var(&o.tools, "tools", "some of davit,kapp,kapp-tuned,helm,kubectl (default: all that are installed)")
	flags.Var(&o.scenarios, "scenarios", "all, or some of "+strings.Join(scenarioNames(), ","))
	flags.Var(&o.apps, "apps", "for life: numbers of generated resources, or manifest files or folders")
	flags.StringVar(&o.changed, "changed", "", "for life: the next revision of the manifests in -apps (default: the same)")
	flags.Var(&o.steps, "steps", "the steps to time, such as first,noop,dry-run,update,delete (default: all)")
	flags.Var(&roundTrips, "rtt", "round-trip delays")
	flags.IntVar(&o.runs, "runs", 3, "runs of each step")
	flags.Float64Var(&o.scale, "scale", 1, "multiplies the sizes in every scenario but life")
	flags.BoolVar(&o.wait, "wait", true, "wait for readiness and deletion, in life; kubectl apply never does")
	flags.DurationVar(&o.limit, "limit", 10*time.Minute, "the time allowed to one command")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 || o.runs < 1 {
		return o, errors.New("give only flags, and at least one run; -h lists them")
	}
	for _, text := range roundTrips {
		roundTrip, err := time.ParseDuration(text)
		if err != nil {
			return o, fmt.Errorf("-rtt: %w", err)
		}
		o.roundTrips = append(o.roundTrips, roundTrip)
	}
	return o, nil
}

func scenarioNames() []string {
	names := []string{lifeName}
	for _, s := range scenarios(1) {
		names = append(names, s.name)
	}
	return names
}

func chooseScenarios(o options) ([]scenario, error) {
	names, known := o.scenarios, scenarios(o.scale)
	if names.String() == "all" {
		names = scenarioNames()
	}
	var chosen []scenario
	for _, name := range names {
		if i := slices.IndexFunc(known, func(s scenario) bool { return s.name == name }); i >= 0 {
			chosen = append(chosen, known[i])
			continue
		}
		if name != lifeName {
			return nil, fmt.Errorf("no scenario is named %q; -h lists them", name)
		}
		for _, app := range o.apps {
			s, err := life(app, o)
			if err != nil {
				return nil, err
			}
			chosen = append(chosen, s)
		}
	}
	return chosen, nil
}

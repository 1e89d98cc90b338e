package execute

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

var policyDenial = regexp.MustCompile(`admission webhook .* denied the request|ValidatingAdmissionPolicy .* denied request`)

// rejectsTransition reports whether an update may have failed on an immutable field. A denial by a
// policy or a webhook counts only if it says so, as a replacement must not get around other denials.
func rejectsTransition(err error) bool {
	status, _ := cluster.Status(err)
	return apierrors.IsInvalid(err) && (!policyDenial.MatchString(status.Message) || immutable.MatchString(status.Message))
}

// replaceRejected replaces an object whose update the server has rejected.
func (w *writer) replaceRejected(ctx context.Context, live *resource.Object, rejection error) error {
	err := w.replace(ctx, live)
	refusal, refused := errors.AsType[*guard.Refusal](err)
	if !refused {
		return err
	}
	status, _ := cluster.Status(rejection)
	explained := *refusal
	explained.Cause = "its update was rejected: " + cluster.ServerSays(w.scrub(withoutDumps(status)), status.Reason)
	return &explained
}

// replace deletes the live object and creates the new one. It deletes nothing until the server has
// accepted the new object in a dry run.
func (w *writer) replace(ctx context.Context, live *resource.Object) error {
	next := w.fresh()
	trial := withoutAddressesOf(live, next)
	_, err := w.Cluster.Create(ctx, w.api, trial, max(w.mode, cluster.DryRun))
	if err != nil && !apierrors.IsAlreadyExists(err) && !quotaHeldBy(live, trial, err) {
		return w.failed("Creating", err)
	}
	takenOver, err := w.removeLatest(ctx, live, w.delete)
	switch {
	case err != nil || w.mode != cluster.Store:
		return err
	case takenOver:
		return errors.New("It was taken over or created anew since the plan was made")
	}
	w.outcome.Uncertain = true // half done, until the new object is stored
	if live.GroupKind() == resource.StatefulSet {
		if err := w.handOverPods(ctx, live, next); err != nil {
			return err
		}
	}
	if !w.outcome.Gone {
		if err := w.awaitGone(ctx, live); err != nil {
			return err
		}
	}
	return w.create(ctx)
}

// withoutAddressesOf leaves it to the server to choose what a Service's predecessor still holds.
// The server hands out addresses before it validates, so a clash would hide every other mistake.
func withoutAddressesOf(old, trial *resource.Object) *resource.Object {
	if trial.GroupKind() != resource.Service {
		return trial
	}
	spec := resource.Map(old.Tree(), "spec")
	if address := resource.String(trial.Tree(), "spec", "clusterIP"); address != "None" && address == resource.String(spec, "clusterIP") {
		trial = trial.Without("spec", "clusterIP").Without("spec", "clusterIPs")
	}
	held := []int64{resource.Int(spec, "healthCheckNodePort")}
	for _, port := range resource.Maps(spec, "ports") {
		held = append(held, resource.Int(port, "nodePort"))
	}
	if slices.Contains(held, resource.Int(trial.Tree(), "spec", "healthCheckNodePort")) {
		trial = trial.Without("spec", "healthCheckNodePort")
	}
	if kind := resource.String(trial.Tree(), "spec", "type"); kind != "NodePort" && kind != "LoadBalancer" {
		return trial // a node port is a mistake here, and nothing is handed out
	}
	var ports []any
	for _, port := range resource.Maps(trial.Tree(), "spec", "ports") {
		if slices.Contains(held, resource.Int(port, "nodePort")) {
			port = resource.Without(port, "nodePort")
		}
		ports = append(ports, port)
	}
	return trial.With(ports, "spec", "ports")
}

// quotaHeldBy reports whether a create failed only for want of the share of a quota that the old
// object will give back. Quotas are checked last, so the object is otherwise sound.
func quotaHeldBy(old, trial *resource.Object, err error) bool {
	status, _ := cluster.Status(err)
	return apierrors.IsForbidden(err) && strings.Contains(status.Message, "exceeded quota") && slices.EqualFunc(quotaUsage(old), quotaUsage(trial), resource.Contains)
}

// quotaUsage returns the parts of a claim or a Pod that a quota counts by size.
func quotaUsage(obj *resource.Object) []resource.Tree {
	found := []resource.Tree{resource.Map(obj.Tree(), "spec", "resources", "requests")}
	for _, container := range resource.Maps(obj.Tree(), "spec", "containers") {
		found = append(found, resource.Map(container, "resources", "requests"), resource.Map(container, "resources", "limits"))
	}
	return found
}

func (w *writer) awaitGone(ctx context.Context, old *resource.Object) error {
	start := time.Now()
	backoff := cluster.Backoff{First: firstPause, Max: w.Options.ApplyInterval}
	for {
		current, err := w.get(ctx)
		switch {
		case err != nil:
			return err
		case current == nil || current.UID() != old.UID():
			w.outcome.Gone = true
			return nil
		case time.Since(start) > w.Options.WaitTimeout:
			return fmt.Errorf("Timed out waiting after %s for the old object to go: %s", w.Options.WaitTimeout, readiness.Deleting(current).Message)
		case time.Since(start) > time.Second:
			reportProgress(ctx, "Waiting for the old object to go: "+readiness.Deleting(current).Message)
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
}

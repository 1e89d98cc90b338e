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
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

var policyDenial = regexp.MustCompile(`admission webhook .* denied the request|ValidatingAdmissionPolicy .* denied request`)

// rejectsTransition reports whether an update may have failed on an immutable field. Policies and
// webhooks deny updates for other reasons too, which deleting the object would get around, so
// they have to name that one.
func rejectsTransition(err error) bool {
	status, _ := cluster.Status(err)
	return apierrors.IsInvalid(err) && (!policyDenial.MatchString(status.Message) || immutable.MatchString(status.Message))
}

// replace deletes the live object and creates the input, but only once the server has shown that
// it would take the input. For an update that it rejected, that leaves an immutable field as the cause.
func (w *writer) replace(ctx context.Context, live *resource.Object) error {
	trial := withoutAddressesOf(live, w.fresh())
	if _, err := w.Cluster.Create(ctx, w.api, trial, max(w.mode, cluster.DryRun)); err != nil && !apierrors.IsAlreadyExists(err) && !quotaHeldBy(live, trial, err) {
		return w.failed("Creating", err)
	}
	taken, err := w.delete(ctx, live, w.deleteOutright)
	switch {
	case err != nil || w.mode != cluster.Store:
		return err
	case taken:
		return errors.New("It was taken over or created anew since the plan was made")
	}
	w.outcome.Uncertain = true // half done, until the new object is stored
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
	return apierrors.IsForbidden(err) && strings.Contains(status.Message, "exceeded quota") && slices.EqualFunc(demands(old), demands(trial), resource.Contains)
}

// demands are the parts of a claim or a Pod that a quota counts by size.
func demands(obj *resource.Object) []resource.Tree {
	found := []resource.Tree{resource.Map(obj.Tree(), "spec", "resources", "requests")}
	for _, container := range resource.Maps(obj.Tree(), "spec", "containers") {
		found = append(found, resource.Map(container, "resources", "requests"), resource.Map(container, "resources", "limits"))
	}
	return found
}

func (w *writer) awaitGone(ctx context.Context, old *resource.Object) error {
	deadline := time.Now().Add(w.Options.WaitTimeout)
	backoff := cluster.Backoff{First: firstPause, Max: w.Options.ApplyInterval}
	for {
		current, err := w.get(ctx)
		switch {
		case err != nil:
			return err
		case current == nil || current.UID() != old.UID():
			w.outcome.Gone = true
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("Timed out waiting after %s for the old object to go: %s", w.Options.WaitTimeout, readiness.Deleting(current).Message)
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
}

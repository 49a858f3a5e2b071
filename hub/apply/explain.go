package apply

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

const maxExplanation = 700

// Answered reports whether an error is the server's word that it did not write.
func Answered(err error) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return false
	}
	return refusal.ErrStatus.Code < http.StatusInternalServerError ||
		misfit(err) || staleVersion(err) || strings.Contains(refusal.ErrStatus.Message, "failed calling webhook")
}

// The server has no reason codes for the next three, so its words must do.

// misfit reports whether the body does not fit the kind's schema, which an apply answers with 500.
func misfit(err error) bool {
	return err != nil && strings.Contains(err.Error(), "failed to create typed patch object")
}

// staleVersion reports whether managedFields name an API version that is no longer served.
func staleVersion(err error) bool {
	return err != nil && strings.Contains(err.Error(), "invalid group/version")
}

// immutable reports whether all that is wrong is a change to fields that
// cannot change, so that the same body would be accepted as a new object.
func immutable(err error) bool {
	causes := statusDetails(err).Causes
	if !apierrors.IsInvalid(err) || len(causes) == 0 {
		return false
	}
	return !slices.ContainsFunc(causes, func(cause metav1.StatusCause) bool {
		return !slices.ContainsFunc([]string{
			"is immutable", "may not change once set", "may not be changed", "cannot change roleRef",
			"updates to statefulset spec for fields other than", "pod updates may not change fields",
			"are forbidden",
		}, func(phrase string) bool { return strings.Contains(cause.Message, phrase) })
	})
}

// explain sorts an error, says which object of which source it is about and what to do, and masks secret values.
func (t *task) explain(err error) *problem.Problem {
	p, hint := problem.From(err), ""
	_, sorted := errors.AsType[*problem.Problem](err)
	switch {
	case sorted:
	case immutable(err):
		p.Sort, p.Reason, hint = problem.Stalled, v1alpha1.ReasonImmutable, t.immutableHint()
	case misfit(err):
		p.Sort, hint = problem.Stalled, t.misfitHint(err)
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		hint = "its namespace is being deleted, and is created again once it is gone"
	case apierrors.IsForbidden(err):
		p.Sort, p.Reason = problem.Stalled, v1alpha1.ReasonForbidden
		hint = t.ForbiddenHint(err, t.Op)
	case apierrors.IsNotFound(err) && !objectMissing(err):
		t.result.Await = AnyCRD()
		return UnknownKind(t.Node)
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsRequestEntityTooLargeError(err),
		apierrors.IsMethodNotSupported(err):
		p.Sort, hint = problem.Stalled, "correct it in its source"
	}
	if t.Object != nil && !sorted {
		p.Message = t.mask(p.Message)
	}
	if p.Message = problem.Clip(p.Message, maxExplanation); hint != "" {
		p.Message += "; " + hint
	}
	p.Message = About(t.Node, p.Message)
	return p
}

// ForbiddenHint says what to do when the server forbids an operation.
func (a *Applier) ForbiddenHint(refusal error, op plan.Op) string {
	account := a.Cluster.Account
	switch {
	case !account.IsTenant():
		return "grant the right to the identity in the cluster's kubeconfig, or satisfy the policy that refuses it"
	case strings.Contains(refusal.Error(), "cannot impersonate"):
		return fmt.Sprintf("let the hub impersonate %s", account)
	case op == plan.Delete || op == plan.Release:
		return fmt.Sprintf("grant the right to %s, or have someone else delete it; a withdrawal can also be given up by annotating the Profile %s=true",
			account, v1alpha1.AbandonAnnotation)
	}
	return fmt.Sprintf("grant the right to %s, or satisfy the policy that refuses it", account)
}

// mask takes out the declared secret values and the live ones.
func (t *task) mask(message string) string {
	if !t.Object.IsSecret() {
		return t.Object.MaskValues(message)
	}
	// A slip in indentation puts values under any field, and the server then prints all of that field.
	message = regexp.MustCompile(`(: expected [\w ()]+, got ).*`).ReplaceAllString(message, "${1}"+render.Masked)
	if message = t.Object.Mask(message); t.seen == nil {
		return message
	}
	values := render.TextsIn(t.seen.Object["data"])
	for _, encoded := range values {
		if plain, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			values = append(values, string(plain))
		}
	}
	return render.Mask(message, values)
}

func (t *task) misfitHint(err error) string {
	switch {
	case strings.Contains(err.Error(), "expected string, got"):
		return "correct the field; a number or a boolean needs quotes there"
	case render.IsBuiltIn(t.Key.Group):
		return "correct the field"
	}
	return "correct the field, or bring the CRD up to date"
}

func (t *task) immutableHint() string {
	if t.Key.HoldsData() {
		return "this kind is never recreated, so undo the change or migrate the object by hand"
	}
	return fmt.Sprintf("to delete and recreate it, annotate it %s: %s, or set force on its source", v1alpha1.ApplyAnnotation, v1alpha1.ApplyRecreate)
}

// UnknownKind is the wait for a cluster to serve a node's kind.
func UnknownKind(node *plan.Node) *problem.Problem {
	return problem.Wait(v1alpha1.ReasonUnknownKind, "%s", About(node, fmt.Sprintf(
		"the cluster does not serve the kind %s in %s; waiting for its CRD, unless the kind or apiVersion is misspelt",
		node.Key.Kind, node.Resource.GroupVersion())))
}

// About puts the object, and where it is declared, before a message.
func About(node *plan.Node, message string) string {
	if node.Object == nil {
		return fmt.Sprintf("%s: %s", node.Key, message)
	}
	return fmt.Sprintf("%s (%s): %s", node.Key, node.Object.Origin(), message)
}

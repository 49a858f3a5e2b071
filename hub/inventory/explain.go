package inventory

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"mooring.dev/mooring/hub/render"
)

// explain words a failed write of the records. Admission control may be what
// refuses it, and no revision can then mend that, as each is recorded first.
func (b *Book) explain(failure string, err error) error {
	text := err.Error()
	byAdmission := strings.Contains(text, "failed calling webhook") || strings.Contains(text, "denied the request") ||
		strings.Contains(text, "denied request")
	if _, answered := errors.AsType[*apierrors.StatusError](err); !answered || !byAdmission {
		return fmt.Errorf("%s: %w", failure, err)
	}
	// A refusal may echo the stored render, which holds the profile's Secrets.
	text = regexp.MustCompile(`[A-Za-z0-9+/]{64,}=*`).ReplaceAllString(text, render.Masked)
	return fmt.Errorf("%s: %.500s; nothing is changed before it is recorded, so exempt the namespace %s "+
		"from that webhook or policy in the cluster, or delete it there by hand", failure, text, b.namespace)
}

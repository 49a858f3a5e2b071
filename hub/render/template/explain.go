package template

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// plainError is known to hold no value that a template read.
type plainError string

func (e plainError) Error() string { return string(e) }

func plainf(format string, args ...any) error { return plainError(fmt.Sprintf(format, args...)) }

// explainedError rewords an error, and keeps only a cancellation as its cause.
type explainedError struct {
	message string
	cause   error
}

func (e explainedError) Error() string { return e.message }
func (e explainedError) Unwrap() error { return e.cause }

const maxReason = 500

var (
	// text/template gives the place and the reason only as text.
	errorPattern = regexp.MustCompile(`(?s)^template: (.*?):(\d+)(?::\d+)?: (?:executing ".*?" at <(.*?)>: )?(?:error calling (\w+): )?(.*)$`)
	hookPattern  = regexp.MustCompile(`\(` + hookMeasure + ` ([^()]*)\)`)
	// These reasons quote only types, and names from the template's own text.
	valueFreePattern = regexp.MustCompile(`^(map has no entry for key|nil data; no entry|can't evaluate field|nil pointer evaluating|` +
		`wrong type for value|wrong number of args|invalid value; expected|incompatible types for comparison|index of (untyped )?nil|template ".*" not defined)`)
)

// explain rewords an error of text/template. Once a secret has been read,
// masking is not enough, as a function may quote any piece or encoding of it.
func explain(err error, text string, sensitive bool) error {
	var explained explainedError
	for _, cause := range []error{context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, cause) {
			explained.cause = cause
		}
	}
	place, function, reason := "template", "", err.Error()
	if parts := errorPattern.FindStringSubmatch(reason); parts != nil {
		place, function, reason = parts[1]+", line "+parts[2], parts[4], parts[5]
		if action := parts[3]; action != "" && !strings.HasPrefix(action, hookPrefix) && function == "" {
			place += fmt.Sprintf(", at %.100s", hookPattern.ReplaceAllString(action, "$1"))
		}
	}
	var plain plainError
	safe := explained.cause != nil || errors.As(err, &plain) || strings.Contains(text, reason) ||
		function != "fail" && valueFreePattern.MatchString(reason)
	if sensitive && !safe {
		reason = "it failed, and the reason is not shown because it could quote a secret"
	}
	if function != "" && !strings.HasPrefix(function, hookPrefix) {
		place += ": " + function
	}
	explained.message = fmt.Sprintf("%s: %.*s", place, maxReason, reason)
	return explained
}

package template

import (
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"mooring.dev/mooring/hub/render"
)

const (
	// maxSteps bounds the work of one call, which cannot be interrupted, to a few seconds.
	maxSteps = 1 << 28
	// These are what comparing two values and drawing a random character cost, in steps.
	compareSteps = 16
	randomSteps  = 256
)

// forecast refuses a call whose result or work is out of all proportion to its arguments.
func forecast(name string, args []any) error {
	if rest, ok := strings.CutPrefix(name, "must"); ok {
		name = strings.ToLower(rest[:1]) + rest[1:]
	}
	if stepsOf(name, args) > maxSteps {
		return errTooSlow
	}
	if bytesOf(name, args) > MaxBytes {
		return errTooLarge
	}
	return nil
}

// arguments gives floats, so that no product overflows.
type arguments []any

func (a arguments) count() float64    { return float64(a[0].(int)) }
func (a arguments) text(i int) string { return a[i].(string) }

func (a arguments) length(i int) float64 {
	if value := reflect.ValueOf(a[i]); value.Kind() == reflect.String || value.Kind() == reflect.Slice {
		return float64(value.Len())
	}
	return 0
}

func stepsOf(name string, a arguments) float64 {
	switch name {
	case "uniq":
		return a.length(0) * a.length(0) / 2 * compareSteps
	case "without":
		return a.length(0) * a.length(1) * compareSteps
	case "randAlpha", "randAlphaNum", "randAscii", "randNumeric":
		return a.count() * randomSteps
	case "trimAll", "trimall", "regexMatch", "regexFind", "regexFindAll", "regexSplit", "regexReplaceAll", "regexReplaceAllLiteral":
		return a.length(0) * a.length(1)
	}
	return 0
}

func bytesOf(name string, a arguments) float64 {
	switch name {
	case "repeat":
		return a.count() * a.length(1)
	case "randBytes":
		return a.count()
	case "indent", "nindent":
		return a.count() * float64(strings.Count(a.text(1), "\n")+1)
	case "replace":
		return float64(strings.Count(a.text(2), a.text(0))) * a.length(1)
	case "wrapWith":
		// A line can end early before a long word, but not two in a row.
		return 2 * a.length(2) / max(a.count(), 1) * a.length(1)
	case "join":
		return a.length(0) * a.length(1)
	case "split", "splitList":
		return float64(strings.Count(a.text(1), a.text(0))) * itemBytes
	case "splitn":
		return float64(strings.Count(a.text(2), a.text(0))) * itemBytes
	case "until":
		return math.Abs(a.count()) * itemBytes
	case "untilStep":
		return rangeBytes(a[0].(int), a[1].(int), a[2].(int))
	case "seq":
		return seqBytes(a[0].([]int))
	case "fromJson", "fromJsonArray":
		return float64(render.Marks([]byte(a.text(0)))) * itemBytes
	case "fromToml":
		// The parser recurses without a limit.
		if strings.Count(a.text(0), "[")+strings.Count(a.text(0), "{") > maxActions {
			return math.Inf(1)
		}
	case "printf":
		return formatBytes(a.text(0), a[1].([]any))
	case "regexReplaceAll", "regexReplaceAllLiteral":
		return replacementBytes(a)
	}
	return 0
}

func rangeBytes(start, stop, step int) float64 {
	if step == 0 {
		return 0
	}
	// Sprig's counter would wrap around, and never reach the end.
	if math.Abs(float64(stop))+math.Abs(float64(step)) > 1<<62 {
		return math.Inf(1)
	}
	return (float64(stop) - float64(start)) / float64(step) * itemBytes
}

func seqBytes(bounds []int) float64 {
	switch len(bounds) {
	case 1:
		return math.Abs(rangeBytes(1, bounds[0], 1))
	case 2:
		return math.Abs(rangeBytes(bounds[0], bounds[1], 1))
	case 3:
		return rangeBytes(bounds[0], bounds[2], bounds[1])
	}
	return 0
}

var (
	verbPattern   = regexp.MustCompile(`%[-+# 0-9.*\[\]]+`)
	numberPattern = regexp.MustCompile(`[0-9]+`)
)

// formatBytes counts padding, which applies to every item of a list, and arguments that are used again.
func formatBytes(format string, args []any) float64 {
	verbs := verbPattern.FindAllString(format, maxActions)
	if len(verbs) == maxActions {
		return math.Inf(1)
	}
	if len(verbs) == 0 {
		return 0
	}
	var total, largest, widest float64
	items := 1.0
	for _, arg := range args {
		bytes, _ := measure(arg) // The arguments have been admitted.
		largest = max(largest, float64(bytes))
		switch value := reflect.ValueOf(arg); {
		case value.Kind() == reflect.Map || value.Kind() == reflect.Slice:
			items = max(items, float64(bytes)/itemBytes)
		case value.CanInt():
			widest = max(widest, math.Abs(float64(value.Int())))
		}
	}
	for _, verb := range verbs {
		for _, digits := range numberPattern.FindAllString(verb, -1) {
			width, _ := strconv.ParseFloat(digits, 64)
			total += width * items
		}
		total += float64(strings.Count(verb, "*"))*widest*items + float64(strings.Count(verb, "["))*largest
	}
	return total
}

func replacementBytes(a arguments) float64 {
	groups := float64(strings.Count(a.text(2), "$")) * a.length(1)
	if most := (a.length(1)+1)*a.length(2) + groups; most <= MaxBytes {
		return most
	}
	pattern, err := regexp.Compile(a.text(0))
	if err != nil {
		return 0 // The function itself reports it.
	}
	var bytes float64
	references := groups / max(a.length(1), 1)
	pattern.ReplaceAllStringFunc(a.text(1), func(match string) string {
		bytes += a.length(2) + references*float64(len(match))
		return ""
	})
	return bytes
}

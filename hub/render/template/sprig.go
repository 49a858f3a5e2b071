package template

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

// The allow-list, so that a new release of Sprig adds nothing unseen. It leaves
// out env, expandenv and getHostByName, and what formatFunctions replaces.
const (
	// These neither copy nor walk what they are given.
	selectingFunctions = `default empty coalesce all any ternary get unset hasKey dig first mustFirst last mustLast
		typeOf typeIs typeIsLike kindOf kindIs`
	// These hold what they are given, without walking it.
	collectingFunctions = `list tuple dict pick omit pluck append push mustAppend mustPush prepend mustPrepend
		rest mustRest initial mustInitial reverse mustReverse compact mustCompact slice mustSlice concat chunk mustChunk`
	computingFunctions = `abbrev abbrevboth trunc trim upper lower title untitle substr repeat trimall trimAll trimSuffix
		trimPrefix nospace initials swapcase snakecase camelcase kebabcase wrap wrapWith contains hasPrefix hasSuffix
		quote squote cat indent nindent replace plural toString toStrings split splitList splitn join sortAlpha
		sha1sum sha256sum sha512sum adler32sum b64enc b64dec b32enc b32dec derivePassword buildCustomCert decryptAES
		atoi int int64 float64 toDecimal seq until untilStep add add1 sub div mod mul addf add1f subf divf mulf
		biggest max min maxf minf ceil floor round
		toPrettyJson toRawJson mustToPrettyJson mustToRawJson deepCopy mustDeepCopy deepEqual
		uniq mustUniq without mustWithout has mustHas
		base dir clean ext isAbs osBase osClean osDir osExt osIsAbs urlParse urlJoin semver semverCompare
		regexMatch mustRegexMatch regexFind mustRegexFind regexFindAll mustRegexFindAll regexSplit mustRegexSplit
		regexReplaceAll mustRegexReplaceAll regexReplaceAllLiteral mustRegexReplaceAllLiteral regexQuoteMeta
		duration toDate mustToDate dateModify date_modify mustDateModify must_date_modify unixEpoch`
	// Those that format a date fall back on the present for an argument that is none.
	impureFunctions = `now ago date dateInZone date_in_zone htmlDate htmlDateInZone durationRound
		randAlpha randAlphaNum randAscii randNumeric randBytes randInt shuffle uuidv4 bcrypt htpasswd encryptAES
		genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey`
)

func among(names, name string) bool {
	for candidate := range strings.FieldsSeq(names) {
		if candidate == name {
			return true
		}
	}
	return false
}

// sprigFunctions returns the allowed functions of Sprig, and the built-in ones that make text.
func sprigFunctions() template.FuncMap {
	all := sprig.TxtFuncMap()
	functions := template.FuncMap{
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
		"keys": sortedKeys, "values": sortedValues, "set": set,
	}
	for _, names := range []string{selectingFunctions, collectingFunctions, computingFunctions, impureFunctions} {
		for name := range strings.FieldsSeq(names) {
			functions[name] = all[name]
		}
	}
	for name, must := range map[string]string{"merge": "mustMerge", "mergeOverwrite": "mustMergeOverwrite"} {
		merge := withoutCycles(all[must].(mergeFunction))
		functions[must] = merge
		functions[name] = func(into map[string]any, sources ...map[string]any) any {
			merged, err := merge(into, sources...)
			if err != nil {
				panic(err) // text/template makes it the call's error.
			}
			return merged
		}
	}
	return functions
}

// Guards returns replacements for the functions of Helm's engine that could
// exhaust memory or time, and for the impure ones, which call impure. They
// share one budget, so each render needs its own.
func Guards(ctx context.Context, impure func()) template.FuncMap {
	limits, functions := &limits{ctx: ctx}, sprigFunctions()
	// Charts pass their whole context to these all the time, so it is measured only where it is used.
	for name := range strings.FieldsSeq(selectingFunctions + " " + collectingFunctions) {
		if name != "concat" {
			delete(functions, name)
		}
	}
	for name, function := range functions {
		functions[name] = limits.guard(name, function, impure)
	}
	functions[stepFunction] = func(bytes int) (string, error) { return "", limits.spend(max(bytes, 0)) }
	return functions
}

// Sprig's keys and values come in a random order, which would make a render differ from the last.
func sortedKeys(all ...map[string]any) []string {
	keys := []string{}
	for _, entries := range all {
		keys = append(keys, slices.Sorted(maps.Keys(entries))...)
	}
	return keys
}

func sortedValues(entries map[string]any) []any {
	values := make([]any, 0, len(entries))
	for _, key := range sortedKeys(entries) {
		values = append(values, entries[key])
	}
	return values
}

// set refuses to make a cycle, as printing one overflows the stack, which ends the process.
func set(entries map[string]any, key string, value any) map[string]any {
	seen := survey{maps: map[uintptr]bool{}}
	if err := seen.add(value, 0); err != nil {
		panic(err)
	}
	if seen.maps[identityOf(entries)] {
		panic(plainError("a mapping cannot be put inside itself"))
	}
	entries[key] = value
	return entries
}

type mergeFunction = func(into map[string]any, sources ...map[string]any) (any, error)

// withoutCycles copies a source that shares a mapping with the destination, since only that can make a cycle.
func withoutCycles(merge mergeFunction) mergeFunction {
	return func(into map[string]any, sources ...map[string]any) (any, error) {
		for _, source := range sources {
			seen := survey{maps: map[uintptr]bool{}}
			if err := seen.add([]any{into, source}, 0); err != nil {
				return nil, err
			}
			if seen.shared {
				source = clone(source)
			}
			merged, err := merge(into, source)
			if err != nil {
				return nil, err
			}
			into, _ = merged.(map[string]any)
		}
		return into, nil
	}
}

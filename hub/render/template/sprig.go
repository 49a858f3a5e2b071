package template

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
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
		rest mustRest initial mustInitial reverse mustReverse compact mustCompact slice mustSlice chunk mustChunk`
	computingFunctions = `abbrev abbrevboth trunc trim upper lower title untitle substr repeat trimall trimAll trimSuffix
		trimPrefix nospace initials swapcase snakecase camelcase kebabcase wrap wrapWith contains hasPrefix hasSuffix
		quote squote cat indent nindent replace plural toString toStrings split splitList splitn join sortAlpha
		sha1sum sha256sum sha512sum adler32sum b64enc b64dec b32enc b32dec derivePassword buildCustomCert decryptAES
		atoi int int64 float64 toDecimal seq until untilStep add add1 sub div mod mul addf add1f subf divf mulf
		biggest max min maxf minf ceil floor round
		toPrettyJson toRawJson mustToPrettyJson mustToRawJson deepCopy mustDeepCopy deepEqual
		concat uniq mustUniq without mustWithout has mustHas
		base dir clean ext isAbs osBase osClean osDir osExt osIsAbs urlParse urlJoin semver semverCompare
		regexMatch mustRegexMatch regexFind mustRegexFind regexFindAll mustRegexFindAll regexSplit mustRegexSplit
		regexReplaceAll mustRegexReplaceAll regexReplaceAllLiteral mustRegexReplaceAllLiteral regexQuoteMeta
		duration toDate mustToDate dateModify date_modify mustDateModify must_date_modify unixEpoch`
	// These are replaced by those of an editor.
	mergingFunctions = `mustMerge mustMergeOverwrite`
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

// sprigFunctions returns the allowed functions of Sprig, and the built-in ones that make text. Callers do not change the map.
var sprigFunctions = sync.OnceValue(func() template.FuncMap {
	all := sprig.TxtFuncMap()
	functions := template.FuncMap{
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
		"keys": sortedKeys, "values": sortedValues,
	}
	for _, names := range []string{selectingFunctions, collectingFunctions, computingFunctions, impureFunctions, mergingFunctions} {
		for name := range strings.FieldsSeq(names) {
			functions[name] = all[name]
		}
	}
	return functions
})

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

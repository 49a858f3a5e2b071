package patch

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"mooring.dev/mooring/hub/render"
)

// Kubernetes' types merge ports by number alone, which would mix up 53/TCP and
// 53/UDP. So for the time of a merge, such a number is replaced by a qualifiedPort.
type qualifiedPort struct {
	number   int64
	protocol string
}

// ambiguousPorts returns the numbers that come with more than one protocol. A patch that names none fits any.
func ambiguousPorts(object, patch map[string]any) map[int64]bool {
	protocols, ambiguous := map[int64]string{}, map[int64]bool{}
	note := func(fallback string) func(map[string]any, string) {
		return func(port map[string]any, key string) {
			number, ok := port[key].(int64)
			if protocol := protocolOf(port, fallback); ok && protocol != "" {
				protocols[number] = cmp.Or(protocols[number], protocol)
				ambiguous[number] = ambiguous[number] || protocols[number] != protocol
			}
		}
	}
	eachPort(object, note(string(corev1.ProtocolTCP)))
	eachPort(patch, note(""))
	return ambiguous
}

func protocolOf(port map[string]any, fallback string) string {
	protocol, _ := port["protocol"].(string)
	return cmp.Or(protocol, fallback)
}

func qualifyPorts(object map[string]any, ambiguous map[int64]bool) {
	eachPort(object, func(port map[string]any, key string) {
		if number, ok := port[key].(int64); ok && ambiguous[number] {
			port[key] = qualifiedPort{number, protocolOf(port, string(corev1.ProtocolTCP))}
		}
	})
}

func restorePorts(object map[string]any) {
	eachPort(object, func(port map[string]any, key string) {
		if qualified, ok := port[key].(qualifiedPort); ok {
			port[key] = qualified.number
		}
	})
}

// eachPort visits the items of every list called ports, with each key that may hold the number.
func eachPort(object map[string]any, visit func(port map[string]any, key string)) {
	render.EachMap(object, func(parent map[string]any) {
		ports, _ := parent["ports"].([]any)
		for _, item := range ports {
			if port, ok := item.(map[string]any); ok {
				visit(port, "port")
				visit(port, "containerPort")
			}
		}
	})
}

package sveltos

import (
	"maps"
	"slices"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/shard"
)

// usualKey is the key under which Sveltos' CLI stores a kubeconfig.
const usualKey = "kubeconfig"

func (v *converter) cluster(c *Conversion, spec map[string]any) {
	for _, name := range []string{"pullMode", "workloadIdentity"} {
		if isSet(spec, name) {
			c.add(Refused, "spec."+name, "Mooring reaches a cluster only through a kubeconfig; add this one with `mooring register`")
			delete(spec, name)
		}
	}
	v.kubeconfig(c, spec)
	if v.Placement != "" {
		fill(spec, v.Placement, "agent", "placement")
	}
	if v.AgentNamespace != "" {
		fill(spec, v.AgentNamespace, "agent", "namespace")
	}
	if isSet(spec, "activeWindow") && isSet(spec, "paused") {
		c.add(Note, "spec.paused", "not carried, as Sveltos sets it itself while the activeWindow is closed")
		delete(spec, "paused")
	}
	// It is how Sveltos stores a duration that was left out.
	if renewal := mappingAt(spec, "tokenRequestRenewalOption"); renewal["tokenDuration"] == "0s" {
		delete(renewal, "tokenDuration")
	}

	labels, annotations := c.Object.GetLabels(), c.Object.GetAnnotations()
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if inDomain(key) {
			c.add(Note, metadataField("labels", key), "carried for selectors, but Mooring does not keep it up to date")
		}
	}
	shardKey, sharded := take(annotations, shard.SveltosKey)
	if c.dropSwitches(annotations); sharded {
		annotations[shard.SveltosKey] = shardKey // The hub honours it.
	}
	c.setMetadata(labels, annotations)
}

// kubeconfig names the Secret and its key. Without a key, Sveltos takes any that the Secret has.
func (v *converter) kubeconfig(c *Conversion, spec map[string]any) {
	name := kubeconfigSecret(c.Source.GetName(), spec)
	ref := map[string]any{"name": name, "key": spec["kubeconfigKeyName"]}
	if isSet(spec, "kubeconfigName") {
		ref["name"] = spec["kubeconfigName"]
	}
	delete(spec, "kubeconfigName")
	delete(spec, "kubeconfigKeyName")
	if spec["kubeconfigRef"] = ref; isSet(ref, "key") {
		return
	}
	keys := map[string]any{}
	for _, secret := range v.others[name] {
		if secret.GetKind() == v1alpha1.KindSecret && secret.GetNamespace() == c.Source.GetNamespace() {
			maps.Copy(keys, mappingAt(secret.Object, "data"))
			maps.Copy(keys, mappingAt(secret.Object, "stringData"))
		}
	}
	ref["key"] = usualKey
	switch names := slices.Sorted(maps.Keys(keys)); len(names) {
	case 0:
		c.add(Note, "spec.kubeconfigKeyName", "not set, and the Secret was not found; check that its key is %q", usualKey)
	case 1:
		ref["key"] = names[0]
	default:
		c.add(Refused, "spec.kubeconfigKeyName", "not set, and the Secret has the keys %q; set it to one of them", names)
	}
}

func kubeconfigSecret(cluster string, spec map[string]any) string {
	if name := textAt(spec, "kubeconfigName"); name != "" {
		return name
	}
	return cluster + "-sveltos-kubeconfig"
}

package inventory

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/follow"
	"mooring.dev/mooring/hub/render"
)

// A stored render is one Secret that is replaced in a single write. One that
// is too large continues in further Secrets, named by its digest and written
// first, so that a crash leaves either the old render or the new one whole.
const (
	renderLabel = "mooring.dev/render-of"
	renderType  = "mooring.dev/render"
	chunkBytes  = 900 << 10

	dataKey, digestKey, chunksKey = "render.json.gz", "digest", "chunks"
)

func chunkName(profile, digest string, index int) string {
	if index == 0 {
		return "mooring-render-" + profile
	}
	return fmt.Sprintf("mooring-render.%s.%d.%s", digest, index, profile)
}

// secretVersion is the latest that is known of one Secret of a stored render.
type secretVersion struct {
	name, profile, resourceVersion string
	gone                           bool
	// ours is set while the Secret is as the hub wrote or read it.
	ours bool
}

func (v secretVersion) id() string { return v.name }

func (v secretVersion) tombstone(resourceVersion string) secretVersion {
	return secretVersion{name: v.name, profile: v.profile, resourceVersion: resourceVersion, gone: true}
}

func versionOf(secret metav1.Object) secretVersion {
	return secretVersion{name: secret.GetName(), profile: secret.GetLabels()[renderLabel], resourceVersion: secret.GetResourceVersion()}
}

func (b *Book) secretClient() metadata.ResourceInterface {
	return b.cluster.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(b.namespace)
}

func (b *Book) loadRenders(ctx context.Context) (resourceVersion string, err error) {
	list, err := b.cluster.Core.Secrets(b.namespace).List(ctx, metav1.ListOptions{LabelSelector: renderLabel})
	if err != nil {
		return "", fmt.Errorf("cannot list the stored renders: %w", err)
	}
	data := map[string]map[string][]byte{}
	for i := range list.Items {
		version := versionOf(&list.Items[i])
		version.ours = true
		b.secrets[version.name], data[version.name] = version, list.Items[i].Data
	}
	for name, version := range b.secrets {
		if name != chunkName(version.profile, "", 0) {
			continue
		}
		digest := string(data[name][digestKey])
		chunks, _ := strconv.Atoi(string(data[name][chunksKey]))
		var packed []byte
		var names []string
		for index := range min(chunks, len(data)) {
			names = append(names, chunkName(version.profile, digest, index))
			packed = append(packed, data[names[index]][dataKey]...)
		}
		stored, err := decodeStored(packed)
		if err == nil && render.Hash(packed) != digest {
			err = fmt.Errorf("it does not match its digest")
		}
		if err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Ignoring a stored render; it will be rendered again", "profile", version.profile)
			continue
		}
		b.Inventory(version.profile).setStored(stored, names)
	}
	return list.ResourceVersion, nil
}

func (b *Book) followSecrets(ctx context.Context, from string) {
	follow.Run(ctx, b.secretClient(), follow.Stream[*metav1.PartialObjectMetadata, secretVersion]{
		Labels:  renderLabel,
		From:    from,
		Reduce:  func(secret *metav1.PartialObjectMetadata) secretVersion { return versionOf(secret) },
		Changed: b.noteSecret,
		Deleted: func(version secretVersion) { b.noteSecret(version.tombstone(version.resourceVersion)) },
		Listed:  relist(&b.mu, b.secrets, b.noteSecret),
	})
}

func (b *Book) noteSecret(version secretVersion) {
	b.mu.Lock()
	known := b.secrets[version.name]
	news := follow.Newer(version.resourceVersion, known.resourceVersion)
	if news || version.ours && version.resourceVersion == known.resourceVersion {
		b.secrets[version.name] = version
	}
	b.mu.Unlock()
	if news && !version.ours {
		b.changed(version.profile)
	}
}

// Stored returns the last good render. The caller does not change it.
func (inv *Inventory) Stored() *Stored { return &inv.stored }

func (inv *Inventory) setStored(stored Stored, names []string) {
	inv.book.mu.Lock()
	defer inv.book.mu.Unlock()
	inv.stored, inv.storedNames = stored, names
}

// Intact reports whether the stored render is in the cluster as the hub left it.
func (inv *Inventory) Intact() bool {
	inv.book.mu.Lock()
	defer inv.book.mu.Unlock()
	return !slices.ContainsFunc(inv.storedNames, func(name string) bool { return !inv.book.secrets[name].ours })
}

// Store replaces the stored render. If it fails, the old one still stands.
func (inv *Inventory) Store(ctx context.Context, stored Stored) error {
	packed, err := stored.encode()
	if err != nil {
		return err
	}
	digest := render.Hash(packed)
	chunks := slices.Collect(slices.Chunk(packed, chunkBytes))
	var names []string
	for index, chunk := range slices.Backward(chunks) {
		name := chunkName(inv.profile, digest, index)
		data := map[string][]byte{dataKey: chunk, digestKey: []byte(digest), chunksKey: []byte(strconv.Itoa(len(chunks)))}
		if err := inv.writeSecret(ctx, name, data); err != nil {
			return inv.book.explain("cannot store the render", err)
		}
		names = append(names, name)
	}
	inv.setStored(stored, names)
	if err := inv.deleteStaleSecrets(ctx); err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Leaving a part of an old render until the next one is stored")
	}
	return nil
}

func (inv *Inventory) writeSecret(ctx context.Context, name string, data map[string][]byte) error {
	body, err := json.Marshal(corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: v1alpha1.KindSecret},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{renderLabel: inv.profile, v1alpha1.ProfileLabel: inv.profile}},
		Type:       renderType, Data: data,
	})
	if err != nil {
		return err
	}
	secrets := inv.book.secretClient()
	written, err := secrets.Patch(ctx, name, types.ApplyPatchType, body, forcedApply())
	if apierrors.IsInvalid(err) && apierrors.HasStatusCause(err, metav1.CauseTypeForbidden) {
		// Someone has made it immutable, which only a new Secret undoes.
		if err = client.IgnoreNotFound(secrets.Delete(ctx, name, metav1.DeleteOptions{})); err == nil {
			written, err = secrets.Patch(ctx, name, types.ApplyPatchType, body, forcedApply())
		}
	}
	if err != nil {
		return err
	}
	version := versionOf(written)
	version.ours = true
	inv.book.noteSecret(version)
	return nil
}

func forcedApply() metav1.PatchOptions {
	return metav1.PatchOptions{FieldManager: v1alpha1.FieldManager, Force: new(true)}
}

func (inv *Inventory) deleteStaleSecrets(ctx context.Context) error {
	inv.book.mu.Lock()
	var stale []string
	for name, version := range inv.book.secrets {
		switch {
		case version.profile != inv.profile || slices.Contains(inv.storedNames, name):
		case version.gone:
			delete(inv.book.secrets, name)
		default:
			stale = append(stale, name)
		}
	}
	inv.book.mu.Unlock()
	for _, name := range stale {
		if err := inv.book.secretClient().Delete(ctx, name, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("cannot delete the stored render: %w", err)
		}
	}
	return nil
}
